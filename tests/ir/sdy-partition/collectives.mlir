// RUN: --pass-pipeline=builtin.module(func.func(sdy-reshard-to-collectives))

// A free axis is added first, while a wanted one changes its dimension.
sdy.mesh @grid = <["rows"=2, "columns"=2, "depth"=2]>
func.func @main(%field: tensor<16x24x8xf32> {sdy.sharding = #sdy.sharding<@grid, [{"rows"}, {}, {}]>}) -> tensor<16x24x8xf32> {
  %0 = sdy.reshard %field <@grid, [{}, {"rows"}, {"depth"}]> : tensor<16x24x8xf32>
  return %0 : tensor<16x24x8xf32>
}

// -----

// Axes of unlike sizes swap their dimensions, so one is split.
sdy.mesh @pod = <["hosts"=2, "chips"=8]>
func.func @main(%table: tensor<64x48xbf16> {sdy.sharding = #sdy.sharding<@pod, [{"hosts"}, {"chips"}]>}) -> tensor<64x48xbf16> {
  %0 = sdy.reshard %table <@pod, [{"chips"}, {"hosts"}]> : tensor<64x48xbf16>
  return %0 : tensor<64x48xbf16>
}

// -----

// Ten rows in four pieces are padded and in two are not, so the way leads through the whole tensor.
sdy.mesh @pod = <["hosts"=2, "chips"=4]>
func.func @main(%list: tensor<10xi32> {sdy.sharding = #sdy.sharding<@pod, [{"chips"}]>}) -> tensor<10xi32> {
  %0 = sdy.reshard %list <@pod, [{"hosts"}]> : tensor<10xi32>
  return %0 : tensor<10xi32>
}

// -----

// Only the order of the devices changes.
sdy.mesh @ring = <["hop"=4]>
sdy.mesh @backward = <["hop"=4], device_ids=[3, 2, 1, 0]>
func.func @main(%token: tensor<12xf32> {sdy.sharding = #sdy.sharding<@ring, [{"hop"}]>}) -> tensor<12xf32> {
  %0 = sdy.reshard %token <@backward, [{"hop"}]> : tensor<12xf32>
  return %0 : tensor<12xf32>
}

// -----

// Eight pieces do not divide four columns, so no all-to-all follows, and a first slice would be in vain.
sdy.mesh @cube = <["i"=2, "j"=2, "k"=2]>
func.func @main(%strip: tensor<32x4xf32> {sdy.sharding = #sdy.sharding<@cube, [{"j"}, {}]>}) -> tensor<32x4xf32> {
  %0 = sdy.reshard %strip <@cube, [{}, {"i", "j", "k"}]> : tensor<32x4xf32>
  return %0 : tensor<32x4xf32>
}
