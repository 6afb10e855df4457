use crate::{module, run_module};

const BODY: &str = r#"%v = insertelement <4 x i32> splat (i32 1), i32 %x, i64 2; %h = bitcast <4 x i32> %v to <8 x half>
    %w = bitcast <8 x half> %h to i128; %z = lshr i128 %w, 70; %n = trunc i128 %z to i32; %f = sitofp i32 %n to float
    %g = call float @llvm.ldexp.f32.i32(float %f, i32 3); %e = call { float, i32 } @llvm.frexp.f32.i32(float %g)
    %k = extractvalue { float, i32 } %e, 1; %c = icmp sgt i32 %k, 2; %cell = alloca [2 x i32], i32 2, align 8, addrspace(5)
    %q = getelementptr [2 x i32], ptr addrspace(5) %cell, i32 1, i32 1; store i32 %k, ptr addrspace(5) %q, align 4
    call void @llvm.memcpy.p3.p5.i32(ptr addrspace(3) %slot, ptr addrspace(5) %q, i32 4, i1 false)
    %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %data, i16 0, i64 256, i32 159744)
    %b = call <2 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v2i32(ptr addrspace(8) %r, i32 8, i32 0, i32 0)
    %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x32.f16(<8 x half> %h, <8 x half> %h, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
    %p = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %f, float 0x7FF8000000000000, i32 %n, i1 true)
    %u = call <2 x float> @llvm.amdgcn.cvt.pk.f32.fp8(i32 %p, i1 true); %o = call i32 @llvm.fshl.i32(i32 %p, i32 %k, i32 3)
    %s = call i32 asm "v_add_u32 $0, $1, 1", "=v,v"(i32 %o); br i1 %c, label %then, label %end
    then:; %m = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %s, i32 273, i32 15, i32 15, i1 true); br label %end
    end:; %y = phi i32 [ %m, %then ], [ 0, %entry ]"#;

const WORDS: [&str; 24] = [
    "",
    "i1",
    "i64",
    "i128",
    "i4096",
    "half",
    "double",
    "ptr",
    "void",
    "{ }",
    "[0 x i8]",
    "<3 x i1>",
    "0",
    "-1",
    "63",
    "4294967295",
    "%h",
    "%e",
    "%r",
    "poison",
    "(",
    "\"",
    "label",
    "é",
];

#[test]
fn damaged_ir_gives_a_result_or_an_error() {
    let text = module(BODY, "");
    run_module("gfx950", &text, 0..64).unwrap();
    let words: Vec<&str> = text.split_inclusive([' ', '(', ',', '\n']).filter(|word| *word != " ").collect();
    let mut random = fastrand::Rng::with_seed(1);
    let outcomes = (0..4000).map(|_| {
        let mut damaged: Vec<String> = words.iter().map(|&word| word.to_owned()).collect();
        for _ in 0..random.usize(1..3) {
            let place = random.usize(..words.len());
            let new = if random.bool() { random.choice(WORDS) } else { random.choice(&words).map(|word| word.trim()) };
            let old = words[place].trim_end_matches([' ', '(', ',', '\n', ')']);
            // Changing a type everywhere keeps the instructions in agreement, and so gets further.
            let places = if random.bool() { 0..words.len() } else { place..place + 1 };
            for at in places.filter(|&at| !old.is_empty() && words[at].starts_with(old)) {
                damaged[at] = words[at].replacen(old, new.unwrap(), 1);
            }
        }
        run_module("gfx950", &damaged.concat(), 0..64).is_ok()
    });
    assert!((100..3900).contains(&outcomes.filter(|&is_ok| is_ok).count()));
}
