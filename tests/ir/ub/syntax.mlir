// RUN:

module {
  func.func @ops() {
    %0 = ub.poison : vector<4xf32>
    return
  }
  func.func @never() {
    ub.unreachable
  }
}
