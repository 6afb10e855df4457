// RUN: --symbol-privatize=exclude=main --symbol-dce --strip-debuginfo --mlir-print-debuginfo

func.func @main(%a: i32) attributes {test.named = [{deep = @by_attribute}]} {
  call @called() : () -> ()
  return
}
func.func @called() { return }
func.func @by_attribute() { return }
func.func @ping() { call @pong() : () -> ()  return }
func.func @pong() { call @ping() : () -> ()  return }
module {
  func.func private @inner_dead()
  func.func @inner_public() { return }
}
