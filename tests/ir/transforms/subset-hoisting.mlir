// RUN: --pass-pipeline=builtin.module(loop-invariant-subset-hoisting)

// jaxlib: links no op into this pass, so it changes nothing
func.func @two_disjoint_parts_leave_two_loops(%t: tensor<8xf32>, %n: index, %pad: f32) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %outer = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<8xf32> {
    %inner = scf.for %j = %c0 to %n step %c1 iter_args(%b = %a) -> tensor<8xf32> {
      %low = tensor.extract_slice %b[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
      %doubled = arith.addf %low, %low : tensor<4xf32>
      %c = tensor.insert_slice %doubled into %b[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
      %high = vector.transfer_read %c[%c4], %pad {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
      %squared = arith.mulf %high, %high : vector<4xf32>
      %d = vector.transfer_write %squared, %c[%c4] {in_bounds = [true]} : vector<4xf32>, tensor<8xf32>
      scf.yield %d : tensor<8xf32>
    }
    scf.yield %inner : tensor<8xf32>
  }
  return %outer : tensor<8xf32>
}

// -----

func.func @overlapping_moving_and_unchecked_parts_stay(%t: tensor<8xf32>, %n: index) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t, %b = %t, %c = %t) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
    %0 = tensor.extract_slice %a[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %1 = tensor.extract_slice %a[3] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %2 = arith.addf %0, %1 : tensor<4xf32>
    %3 = tensor.insert_slice %2 into %a[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
    %4 = tensor.extract_slice %b[%i] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %5 = tensor.insert_slice %4 into %b[%i] [4] [1] : tensor<4xf32> into tensor<8xf32>
    %6 = tensor.extract_slice %c[%n] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %7 = tensor.insert_slice %6 into %c[%n] [4] [1] : tensor<4xf32> into tensor<8xf32>
    scf.yield %3, %5, %7 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
  }
  return %r#0, %r#1, %r#2 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}
