use embergraph::{
    DeviceName,
    burn::tensor::{DType, TensorData},
    open_device,
    prelude::*,
};

use crate::support::*;

#[test]
fn a_device_opens_only_if_the_build_has_it() {
    for name in [DeviceName::Cpu, DeviceName::Ndarray, DeviceName::Wgpu, DeviceName::Cuda] {
        match DeviceName::compiled().any(|compiled| compiled == name) {
            true => assert_eq!(values(column([2.0], &open_device(name).unwrap())), [2.0]),
            false => assert_refused(open_device(name), &[&format!("--features {name}")]),
        }
    }
}

#[test]
fn tensors_on_different_devices_are_refused() {
    let g = Graph::from_edges(1, [(0, 0)]).unwrap();
    for device in devices() {
        let product = ops::spmm(&g, Binary::Mul, Reduce::Sum, column([2.0], &cpu()), column([3.0], &device));
        if device == cpu() {
            assert_eq!(values(product.unwrap()), [6.0])
        } else {
            assert_refused(product, &["different devices"])
        }
    }
}

#[test]
fn a_dtype_is_moved_or_refused_by_name() {
    for (device, dtype) in
        devices().flat_map(|device| [DType::F64, DType::F16, DType::BF16].map(|dtype| (device.clone(), dtype)))
    {
        let moved =
            DynTensor::from_data(TensorData::from([1.5]).convert_dtype(dtype), &cpu()).unwrap().to_device(&device);
        match device.supports_dtype(dtype) {
            true => assert_eq!(values(moved.unwrap()), [1.5]),
            false => assert_refused(moved, &[&format!("{dtype:?}")]),
        }
    }
}

#[test]
fn bools_move_between_devices_that_store_them_differently() {
    for (device, bools) in
        devices().flat_map(|device| [&[true, false, true][..], &[]].map(|bools| (device.clone(), bools)))
    {
        let made = |device: &Device| DynTensor::from_data(TensorData::from(bools), device).unwrap();
        for moved in [made(&cpu()).to_device(&device), made(&device).to_device(&cpu())].map(Result::unwrap) {
            assert_eq!(moved.dtype(), moved.device().settings().bool_dtype.into());
            assert_eq!(values(moved), Vec::from_iter(bools.iter().map(|&bool| f64::from(bool))));
        }
    }
}

#[test]
#[cfg(any(feature = "wgpu", feature = "cuda"))]
fn a_result_past_the_buffer_limit_is_refused() {
    let g = Graph::new(1, vec![0; 1 << 17], vec![0; 1 << 17]).unwrap();
    for device in devices().filter(is_gpu) {
        assert_refused(
            ops::gather(&g, Endpoint::Src, Tensor::<2>::ones([1, 1 << 17], &device)),
            &["68719476736 bytes", "limit"],
        );
    }
}
