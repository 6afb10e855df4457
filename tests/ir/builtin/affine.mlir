// RUN: --allow-unregistered-dialect
// Affine expressions are simplified as they are read.
module {
  // Constants go right, and symbols after dimensions
  "test.op"() {a = affine_map<(i, j)[n] -> (3 + j + i, n + i, 2 * i * n, 7 floordiv -2, -7 mod 4)>} : () -> ()

  // Like terms are joined
  "test.op"() {a = affine_map<(i) -> (i + i * 3, i - i, (i + 2) + 3, i * 2 * 5)>} : () -> ()

  // Multiples divide out
  "test.op"() {a = affine_map<(i, j) -> ((i * 8) floordiv 4, (i * 8 + j) floordiv 4, (i * 8 + j) mod 4, (i * 6) ceildiv 3, i mod 8 mod 4)>} : () -> ()

  // A remainder that is spelled out
  "test.op"() {a = affine_map<(i)[n] -> (i - (i floordiv 4) * 4, i - (i floordiv n) * n)>} : () -> ()

  // Division by itself
  "test.op"() {a = affine_map<()[n] -> (n floordiv n, n ceildiv n, n mod n)>} : () -> ()

  // Subtraction
  "test.op"() {a = affine_map<(i, j) -> (-i, i - 2, i - j * 2, i - (j + 1), -(i + j))>} : () -> ()

  // Sets
  "test.op"() {a = [affine_set<(i)[n] : (i >= 0, i <= n - 1, i mod 2 == 1)>, affine_set<() : ()>]} : () -> ()
}
