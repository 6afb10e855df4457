// RUN: --allow-unregistered-dialect --verify-diagnostics

// expected-error @+1 {{at most 16777215 bits}}
"test.op"() {a = i16777216} : () -> ()

// -----

// expected-error @+1 {{cannot be the element type of a tensor}}
"test.op"() {a = tensor<2xnone>} : () -> ()

// -----

// expected-error @+1 {{cannot be the element type of a vector}}
"test.op"() {a = vector<2xcomplex<f32>>} : () -> ()

// -----

// expected-error @+1 {{cannot be the element type of a memref}}
"test.op"() {a = memref<2xtensor<f32>>} : () -> ()

// -----

// expected-error @+1 {{cannot be the element type of a complex number}}
"test.op"() {a = complex<index>} : () -> ()

// -----

// expected-error @+1 {{must be a positive number}}
"test.op"() {a = vector<0xf32>} : () -> ()

// -----

// expected-error @+1 {{expected a static size}}
"test.op"() {a = vector<?xf32>} : () -> ()

// -----

// expected-error @+1 {{expected 'x' after the dimension}}
"test.op"() {a = tensor<2f32>} : () -> ()

// -----

// expected-error @+1 {{does not fit 64 bits}}
"test.op"() {a = tensor<9223372036854775808xf32>} : () -> ()

// -----

// expected-error @+1 {{cannot have an encoding}}
"test.op"() {a = tensor<*xf32, 1>} : () -> ()

// -----

// expected-error @+1 {{the layout has 2 dimensions, but the memref has 1}}
"test.op"() {a = memref<2xf32, strided<[1, 1]>>} : () -> ()

// -----

// expected-error @+1 {{cannot have a layout}}
"test.op"() {a = memref<*xf32, strided<[1]>>} : () -> ()

// -----

// expected-error @+1 {{nothing can follow the memory space}}
"test.op"() {a = memref<2xf32, 1, strided<[1]>>} : () -> ()

// -----

// expected-error @+1 {{out of range}}
"test.op"() {a = 256 : i8} : () -> ()

// -----

// expected-error @+1 {{out of range}}
"test.op"() {a = 128 : si8} : () -> ()

// -----

// expected-error @+1 {{out of range}}
"test.op"() {a = -1 : ui8} : () -> ()

// -----

// expected-error @+1 {{out of range}}
"test.op"() {a = 340282366920938463463374607431768211456 : i128} : () -> ()

// -----

// expected-error @+1 {{takes no sign}}
"test.op"() {a = -0} : () -> ()

// -----

// expected-error @+1 {{needs a point}}
"test.op"() {a = 1 : f32} : () -> ()

// -----

// expected-error @+1 {{expected an integer}}
"test.op"() {a = 1.0 : i32} : () -> ()

// -----

// expected-error @+1 {{not an integer, index or float type}}
"test.op"() {a = 1 : none} : () -> ()

// -----

// expected-error @+1 {{take no sign}}
"test.op"() {a = -0x1 : f32} : () -> ()

// -----

// expected-error @+1 {{more bits than the 8}}
"test.op"() {a = 0x100 : f8E5M2} : () -> ()

// -----

// expected-error @+1 {{has no negative values}}
"test.op"() {a = -1.0 : f8E8M0FNU} : () -> ()

// -----

// expected-error @+1 {{whole bytes}}
"test.op"() {a = array<i4: 1>} : () -> ()

// -----

// expected-error @+1 {{holds 'true' and 'false'}}
"test.op"() {a = array<i1: 1>} : () -> ()

// -----

// expected-error @+1 {{a value of i1 only}}
"test.op"() {a = dense<true> : tensor<2xi8>} : () -> ()

// -----

// expected-error @+1 {{static shape}}
"test.op"() {a = dense<1> : tensor<?xi8>} : () -> ()

// -----

// expected-error @+1 {{have the shape [2]}}
"test.op"() {a = dense<[1, 2]> : tensor<3xi8>} : () -> ()

// -----

// expected-error @+1 {{differs in shape}}
"test.op"() {a = dense<[[1], 2]> : tensor<2x1xi8>} : () -> ()

// -----

// expected-error @+1 {{0 values do not fill}}
"test.op"() {a = dense<> : tensor<1xi8>} : () -> ()

// -----

// expected-error @+1 {{1 values do not fill}}
"test.op"() {a = dense<1.0> : tensor<2xcomplex<f32>>} : () -> ()

// -----

// expected-error @+1 {{pairs of hexadecimal digits}}
"test.op"() {a = dense<"0x010"> : tensor<2xi8>} : () -> ()

// -----

// expected-error @+1 {{3 bytes of data}}
"test.op"() {a = dense<"0x010203"> : tensor<2xi8>} : () -> ()

// -----

// expected-error @+1 {{is a string}}
"test.op"() {a = dense<1> : tensor<2x!test.text>} : () -> ()

// -----

// expected-error @+1 {{the index 4 lies outside}}
"test.op"() {a = sparse<[[0, 4]], [1]> : tensor<2x2xi8>} : () -> ()

// -----

// expected-error @+1 {{need indices of shape [1, 2]}}
"test.op"() {a = sparse<[[0]], [1]> : tensor<2x2xi8>} : () -> ()

// -----

// expected-error @+1 {{needs a tensor, vector or memref type}}
"test.op"() {a = dense_resource<blob> : i32} : () -> ()

// -----

// expected-error @+1 {{is not affine}}
"test.op"() {a = affine_map<(i, j) -> (i * j)>} : () -> ()

// -----

// expected-error @+1 {{is not affine}}
"test.op"() {a = affine_map<(i) -> (4 mod i)>} : () -> ()

// -----

// expected-error @+1 {{declared twice}}
"test.op"() {a = affine_map<(i, i) -> (i)>} : () -> ()

// -----

// expected-error @+1 {{a declared dimension or symbol}}
"test.op"() {a = affine_map<(i) -> (j)>} : () -> ()

// -----

// expected-error @+1 {{expected '>=', '<=' or '=='}}
"test.op"() {a = affine_set<(i) : (i > 0)>} : () -> ()

// -----

// expected-error @+1 {{held another attribute before}}
"test.op"() {a = [distinct[0]<1>, distinct[0]<2>]} : () -> ()

// -----

// expected-error @+1 {{cannot be a line or a column}}
"test.op"() {a = loc("a.py":4294967296:1)} : () -> ()

// -----

// expected-error @+1 {{must be a power of two}}
{-# dialect_resources: {builtin: {blob: "0x03000000"}} #-}

// -----

// expected-error @+1 {{four bytes of alignment}}
{-# dialect_resources: {builtin: {blob: "0x01"}} #-}
