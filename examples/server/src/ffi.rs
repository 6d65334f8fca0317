//! The part of the C API that the server uses, as <rushlight/rushlight.h> declares it.

#![allow(non_camel_case_types)]

use std::ffi::c_void;
use std::os::raw::{c_char, c_int};

// C's enums are integers here, since a later release may add values.
pub const RUSH_OK: c_int = 0;
pub const RUSH_INT64: c_int = 5;
pub const RUSH_FLOAT32: c_int = 8;
pub const RUSH_DEVICE_CPU: c_int = 0;
pub const RUSH_KIND_NONE: c_int = 1;
pub const RUSH_KIND_TENSOR: c_int = 2;

#[repr(C)]
pub struct rush_model([u8; 0]);

#[repr(C)]
pub struct rush_tensor([u8; 0]);

#[repr(C)]
pub struct rush_device {
    pub kind: c_int,
    pub index: i32,
}

#[repr(C)]
pub struct rush_memory {
    pub data: *mut c_void,
    pub device: rush_device,
    pub read_only: bool,
    pub release: Option<unsafe extern "C" fn(owner: *mut c_void)>,
    pub owner: *mut c_void,
}

#[repr(C)]
pub struct rush_value {
    pub kind: c_int,
    pub payload: Payload,
}

/// The list is the largest member of rush_value's union, so it sets the size.
#[repr(C)]
pub union Payload {
    pub tensor: *mut rush_tensor,
    pub list: rush_list,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct rush_list {
    pub items: *const rush_value,
    pub count: usize,
}

extern "C" {
    pub fn rush_last_error() -> *const c_char;
    pub fn rush_value_clear(value: *mut rush_value);

    pub fn rush_model_load(
        path: *const c_char,
        options: *const c_void,
        model: *mut *mut rush_model,
    ) -> c_int;
    pub fn rush_model_run(
        model: *const rush_model,
        state: *mut c_void,
        inputs: *const rush_value,
        input_count: usize,
        outputs: *mut rush_value,
        output_count: usize,
    ) -> c_int;
    pub fn rush_model_destroy(model: *mut rush_model);

    pub fn rush_tensor_wrap(
        dtype: c_int,
        rank: c_int,
        sizes: *const i64,
        strides: *const i64,
        memory: *const rush_memory,
        result: *mut *mut rush_tensor,
    ) -> c_int;
    pub fn rush_tensor_dtype(tensor: *const rush_tensor) -> c_int;
    pub fn rush_tensor_numel(tensor: *const rush_tensor) -> i64;
    pub fn rush_tensor_const_data(tensor: *const rush_tensor) -> *const c_void;
}
