//! A safe wrapper for a model that takes vectors of int64 and gives one tensor of float32.

use crate::ffi::*;
use std::ffi::{CStr, CString};
use std::os::raw::c_int;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{ptr, slice};

pub struct Model(*mut rush_model);

// Any number of threads may run a model at once. Only destroying it must wait for them all, and
// `drop` cannot start while `run` borrows the model.
unsafe impl Send for Model {}
unsafe impl Sync for Model {}

impl Model {
    pub fn load(path: &Path) -> Result<Model, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        let mut model = ptr::null_mut();
        check(unsafe { rush_model_load(path.as_ptr(), ptr::null(), &mut model) })?;
        Ok(Model(model))
    }

    pub fn run(&self, vectors: &[&[i64]]) -> Result<Vec<f32>, String> {
        // The tensors borrow the vectors, and are dropped before this returns.
        let inputs: Result<Vec<Value>, String> = vectors.iter().map(|v| Value::wrap(v)).collect();
        let inputs = inputs?;
        let mut output = Value::new(RUSH_KIND_NONE, ptr::null_mut());
        let (first, count) = (inputs.as_ptr().cast(), inputs.len());
        check(unsafe { rush_model_run(self.0, ptr::null_mut(), first, count, &mut output.0, 1) })?;
        output
            .floats()
            .ok_or_else(|| "the model's output is no dense float32 tensor".into())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { rush_model_destroy(self.0) }
    }
}

/// A rush_value that owns its tensor.
#[repr(transparent)]
struct Value(rush_value);

impl Value {
    fn new(kind: c_int, tensor: *mut rush_tensor) -> Value {
        let payload = Payload { tensor };
        Value(rush_value { kind, payload })
    }

    fn wrap(vector: &[i64]) -> Result<Value, String> {
        let memory = rush_memory {
            data: vector.as_ptr() as *mut _,
            device: rush_device {
                kind: RUSH_DEVICE_CPU,
                index: 0,
            },
            read_only: true, // a model that writes its input gets a copy
            release: None,
            owner: ptr::null_mut(),
        };
        let (size, strides) = (vector.len() as i64, ptr::null());
        let mut tensor = ptr::null_mut();
        check(unsafe { rush_tensor_wrap(RUSH_INT64, 1, &size, strides, &memory, &mut tensor) })?;
        Ok(Value::new(RUSH_KIND_TENSOR, tensor))
    }

    /// Copies the elements of a model's output, which is contiguous.
    fn floats(&self) -> Option<Vec<f32>> {
        if self.0.kind != RUSH_KIND_TENSOR {
            return None;
        }
        unsafe {
            let tensor = self.0.payload.tensor;
            let data = rush_tensor_const_data(tensor).cast::<f32>();
            (rush_tensor_dtype(tensor) == RUSH_FLOAT32 && !data.is_null())
                .then(|| slice::from_raw_parts(data, rush_tensor_numel(tensor) as usize).to_vec())
        }
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        unsafe { rush_value_clear(&mut self.0) }
    }
}

/// The message belongs to this thread and lasts only until its next call, so it is copied at once.
fn check(status: c_int) -> Result<(), String> {
    if status == RUSH_OK {
        return Ok(());
    }
    let message = unsafe { CStr::from_ptr(rush_last_error()) };
    Err(message.to_string_lossy().into_owned())
}
