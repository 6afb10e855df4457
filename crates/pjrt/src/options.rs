//! The fields of XLA's `CompileOptionsProto` that are set, under the numbers of its schema.

use prost::Message;

use crate::Device;

#[derive(Message)]
struct CompileOptions {
    #[prost(message, tag = "3")]
    build: Option<BuildOptions>,
}

#[derive(Message)]
struct BuildOptions {
    #[prost(int64, tag = "1")]
    device_ordinal: i64,
    #[prost(int64, tag = "4")]
    num_replicas: i64,
    #[prost(int64, tag = "5")]
    num_partitions: i64,
    #[prost(bool, tag = "6")]
    use_spmd_partitioning: bool,
    #[prost(message, tag = "9")]
    device_assignment: Option<DeviceAssignment>,
    #[prost(bool, tag = "19")]
    use_shardy_partitioner: bool,
}

#[derive(Message)]
struct DeviceAssignment {
    #[prost(int32, tag = "1")]
    replica_count: i32,
    #[prost(int32, tag = "2")]
    computation_count: i32,
    #[prost(message, repeated, tag = "3")]
    computation_devices: Vec<Replicas>,
}

#[derive(Message)]
struct Replicas {
    #[prost(int64, repeated, tag = "1")]
    device_ids: Vec<i64>,
}

/// The options for a program that Shardy partitions over these `devices`.
pub fn for_partitions(devices: &[Device]) -> Vec<u8> {
    let assignment = DeviceAssignment {
        replica_count: 1,
        computation_count: devices.len() as i32,
        computation_devices: devices.iter().map(|device| Replicas { device_ids: vec![device.id.into()] }).collect(),
    };
    let build = BuildOptions {
        // No single device is meant.
        device_ordinal: -1,
        num_replicas: 1,
        num_partitions: devices.len() as i64,
        use_spmd_partitioning: true,
        device_assignment: Some(assignment),
        use_shardy_partitioner: true,
    };
    CompileOptions { build: Some(build) }.encode_to_vec()
}
