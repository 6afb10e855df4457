// RUN: --topological-sort --allow-unregistered-dialect

%c = "test.c"(%b) : (i32) -> i32
"test.nested"() ({ "test.use"(%c, %free) : (i32, i32) -> () }) : () -> ()
%b = "test.b"(%a) : (i32) -> i32
%a = "test.a"() : () -> i32
%free = "test.free"() : () -> i32
%x = "test.cycle"(%y) : (i32) -> i32
%y = "test.cycle"(%x) : (i32) -> i32
