//! Loading code objects, their arguments, and their workgroups on several cores.

use std::num::NonZero;

use smalti_sim::{Argument, Kernel, Launch, Memory};

use crate::{ARCHITECTURES, compile, run_kernel};

fn load(arch: &str, ir: &str) -> Kernel {
    Kernel::load(&compile(arch, ir).unwrap(), "k.hsaco", None).unwrap()
}

#[test]
fn numbers_arrive_whether_or_not_they_are_preloaded() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) INREG %out, i8 INREG %a, bfloat INREG %b, i64 INREG %c, float INREG %d) {
        %wide = insertvalue <{i8, bfloat, i64, float}> poison, i8 %a, 0
        %x = insertvalue <{i8, bfloat, i64, float}> %wide, bfloat %b, 1
        %y = insertvalue <{i8, bfloat, i64, float}> %x, i64 %c, 2
        %z = insertvalue <{i8, bfloat, i64, float}> %y, float %d, 3
        store <{i8, bfloat, i64, float}> %z, ptr addrspace(1) %out, align 1
        ret void
    }";
    for (arch, preloads) in ARCHITECTURES.into_iter().flat_map(|arch| [(arch, ""), (arch, "inreg")]) {
        let mut kernel = load(arch, &ir.replace("INREG", preloads));
        assert!(kernel.declare(4, "f32") && !kernel.declare(3, "f32"));
        let mut out = [0; 15];
        let mut arguments =
            [Argument::Buffer(&mut out), Argument::Int(-2), Argument::Bf16(1.0), Argument::Int(-3), Argument::Int(2)];
        kernel.run(&Launch::new([1; 3], 1, 0), &mut arguments, &mut String::new()).unwrap();
        assert_eq!(out[..], [&[0xFE, 0x80, 0x3F][..], &(-3i64).to_le_bytes(), &2f32.to_le_bytes()].concat(), "{arch}");
    }
}

/// Each workgroup adds 1 to `%from[id]` some thousand times, and stores that to `%to[id]`.
const SLOW_COPY: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %from, ptr addrspace(1) %to) {
    entry:
      %x = call i32 @llvm.amdgcn.workgroup.id.x()
      %y = call i32 @llvm.amdgcn.workgroup.id.y()
      %z = call i32 @llvm.amdgcn.workgroup.id.z()
      %source = getelementptr [4 x [4 x i32]], ptr addrspace(1) %from, i32 %z, i32 %y, i32 %x
      %target = getelementptr [4 x [4 x i32]], ptr addrspace(1) %to, i32 %z, i32 %y, i32 %x
      %first = load volatile i32, ptr addrspace(1) %source
      br label %loop
    loop:
      %count = phi i32 [0, %entry], [%next, %loop]
      call void asm sideeffect \"s_nop 0\", \"\"()
      %next = add i32 %count, 1
      %again = icmp ult i32 %next, 1000
      br i1 %again, label %loop, label %end
    end:
      %sum = add i32 %first, %next
      store i32 %sum, ptr addrspace(1) %target
      ret void
    }";

/// Runs [`SLOW_COPY`] within one memory of zeros, to `distance` words further on.
fn copy_within(kernel: &Kernel, distance: usize, cores: usize) -> Vec<u32> {
    let mut bytes = vec![0; 4 * (64 + distance)];
    let mut launch = Launch::new([4; 3], 1, 0);
    launch.cores = NonZero::new(cores);
    let mut arguments = [0, 4 * distance].map(|offset| Argument::View { memory: 0, offset });
    kernel.run_in(&launch, &mut [Memory::new("all", &mut bytes)], &mut arguments, &mut String::new()).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[test]
fn any_number_of_cores_gives_the_result_of_one_workgroup_after_another() {
    for arch in ["gfx942", "gfx1100", "gfx1201"] {
        let kernel = load(arch, SLOW_COPY);
        for (distance, cores) in [1, 7, 64].into_iter().flat_map(|distance| [(distance, 1), (distance, 5)]) {
            let wanted: Vec<u32> = (0..64 + distance).map(|index| 1000 * (index / distance) as u32).collect();
            assert_eq!(copy_within(&kernel, distance, cores), wanted, "{arch}, {distance} apart, {cores} cores");
        }
    }
}

#[test]
fn a_memory_can_lie_where_a_number_points() {
    let ir = "define amdgpu_kernel void @k(i64 %address) {
        %place = inttoptr i64 %address to ptr
        store i8 7, ptr %place
        ret void
    }";
    let kernel = load("gfx942", ir);
    let run = |address: i64| {
        let mut bytes = [0; 2];
        let mut memory = Memory::new("the pair", &mut bytes);
        memory.address = Some(0x7F00_0000_1000);
        let outcome =
            kernel.run_in(&Launch::new([1; 3], 1, 0), &mut [memory], &mut [Argument::Int(address)], &mut String::new());
        outcome.map(|()| bytes).map_err(|error| error.to_string())
    };
    assert_eq!(run(0x7F00_0000_1001), Ok([0, 7]));
    assert!(run(0x7F00_0000_1002).unwrap_err().contains("at offset 2 of the pair"));
}

#[test]
fn an_object_with_several_kernels_needs_a_name() {
    let kernel = |name: &str, value: u32| {
        format!(
            "define amdgpu_kernel void @{name}(ptr addrspace(1) %out) {{\nstore i32 {value}, ptr addrspace(1) %out\nret void\n}}\n"
        )
    };
    let object = compile("gfx90a", &(kernel("one", 1) + &kernel("two", 2))).unwrap();
    assert_eq!(run_kernel(&Kernel::load(&object, "k.hsaco", Some("two")).unwrap(), 1, &[0]).unwrap(), [2]);
    let error = Kernel::load(&object, "k.hsaco", None).err().unwrap();
    assert!(error.to_string().contains("must name one of the kernels one, two"), "{error}");
}

#[test]
fn calls_variables_and_private_arrays_work() {
    let ir = "@table = addrspace(4) constant [4 x i32] [i32 5, i32 6, i32 7, i32 8]
    define i32 @pick(ptr %array, i32 %index) noinline {
        %place = getelementptr i32, ptr %array, i32 %index
        %value = load i32, ptr %place
        ret i32 %value
    }
    define amdgpu_kernel void @k(ptr addrspace(1) %data) {
        %t = call i32 @llvm.amdgcn.workitem.id.x()
        %array = alloca [4 x i32], addrspace(5)
        %entry = getelementptr i32, ptr addrspace(4) @table, i32 %t
        %value = load i32, ptr addrspace(4) %entry
        %slot = getelementptr i32, ptr addrspace(5) %array, i32 %t
        store i32 %value, ptr addrspace(5) %slot
        %flat = addrspacecast ptr addrspace(5) %array to ptr
        %picked = call i32 @pick(ptr %flat, i32 %t)
        %own = getelementptr i32, ptr addrspace(1) %data, i32 %t
        store i32 %picked, ptr addrspace(1) %own
        ret void
    }";
    for arch in ARCHITECTURES {
        assert_eq!(run_kernel(&load(arch, ir), 4, &[0; 4]).unwrap(), [5, 6, 7, 8], "{arch}");
    }
}

#[test]
fn a_damaged_object_gets_an_error_or_runs() {
    let object = compile("gfx942", SLOW_COPY).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..1000 {
        let mut damaged = object.clone();
        for _ in 0..8 {
            damaged[random.usize(..object.len())] = random.u8(..);
        }
        let mut launch = Launch::new([1; 3], 1, 0);
        launch.max_steps = 10_000;
        let mut arguments = [Argument::Buffer(&mut [0; 4]), Argument::SameBuffer(0)];
        let outcome = Kernel::load(&damaged, "k.hsaco", None)
            .and_then(|kernel| kernel.run(&launch, &mut arguments, &mut String::new()));
        refused += usize::from(outcome.is_err());
    }
    assert!((100..1000).contains(&refused), "{refused}");
}

#[test]
fn an_atomic_on_the_last_half_of_a_buffer_may_use_its_whole_word() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %data) {
        %t = call i32 @llvm.amdgcn.workitem.id.x()
        %own = getelementptr half, ptr addrspace(1) %data, i32 %t
        %old = atomicrmw fadd ptr addrspace(1) %own, half 1.0 monotonic
        ret void
    }";
    let run = |threads: u32| {
        let mut halves = [0; 6];
        let outcome = load("gfx942", ir).run(
            &Launch::new([1; 3], threads, 0),
            &mut [Argument::Buffer(&mut halves)],
            &mut String::new(),
        );
        outcome.map(|()| halves).map_err(|error| error.to_string())
    };
    assert_eq!(run(3), Ok([0, 0x3C, 0, 0x3C, 0, 0x3C]));
    assert!(run(4).unwrap_err().contains("out of bounds"));
}

#[test]
fn the_workgroups_after_the_last_whole_batch_run_too() {
    let kernel = load("gfx942", &SLOW_COPY.replace("%next, 1000", "%next, 50000"));
    for groups in 1..=4 {
        let [mut from, mut to] = [[0; 16]; 2];
        let mut launch = Launch::new([groups, 1, 1], 1, 0);
        launch.cores = NonZero::new(2);
        kernel.run(&launch, &mut [Argument::Buffer(&mut from), Argument::Buffer(&mut to)], &mut String::new()).unwrap();
        assert_eq!(to.as_chunks().0.iter().filter(|&&word| u32::from_le_bytes(word) == 50000).count(), groups as usize);
    }
}
