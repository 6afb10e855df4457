// RUN: --allow-unregistered-dialect
// Resources print in order of use. Those that nothing uses, and those of other tools, are dropped.
"test.op"() {a = dense_resource<second> : tensor<1xi16>, b = dense_resource<"first one"> : tensor<?xi8>} : () -> ()
"test.op"() {a = dense_resource<no_data> : tensor<4xf32>} : () -> ()

{-#
  dialect_resources: {
    builtin: {
      "first one": "0x01000000AB",
      unused: "0x01000000",
      second: "0x080000000102"
    }
  }
#-}
