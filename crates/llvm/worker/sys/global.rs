//! A safe handle over a function or a variable.

use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;

use super::Context;
use super::api::{Api, Ref, Text};
use super::text::{bytes, lossy};

const FUNCTION_INDEX: c_uint = !0;

/// A function or a variable of a module.
#[derive(Clone, Copy)]
pub struct Global<'m> {
    pub(super) context: &'m Context,
    pub(super) value: Ref,
    pub(super) is_function: bool,
}

#[derive(Clone, Copy)]
pub enum Linkage {
    External = 0,
    LinkOnceOdr = 3,
    Internal = 8,
    Private = 9,
}

impl Global<'_> {
    pub fn name(self) -> String {
        let mut length = 0;
        let start = unsafe { (self.context.api.LLVMGetValueName2)(self.value, &raw mut length) };
        lossy(&unsafe { bytes(start, length) })
    }

    pub fn is_declaration(self) -> bool {
        unsafe { (self.context.api.LLVMIsDeclaration)(self.value) != 0 }
    }

    pub fn has_linkage(self, linkage: Linkage) -> bool {
        unsafe { (self.context.api.LLVMGetLinkage)(self.value) == linkage as c_int }
    }

    pub fn set_linkage(self, linkage: Linkage) {
        unsafe { (self.context.api.LLVMSetLinkage)(self.value, linkage as c_int) }
    }

    fn function(self) -> (&'static Api, Ref) {
        assert!(self.is_function, "only a function has attributes and a calling convention");
        (self.context.api, self.value)
    }

    pub fn calling_convention(self) -> u32 {
        let (api, function) = self.function();
        unsafe { (api.LLVMGetFunctionCallConv)(function) }
    }

    pub fn set_calling_convention(self, convention: u32) {
        let (api, function) = self.function();
        unsafe { (api.LLVMSetFunctionCallConv)(function, convention) }
    }

    /// The function's attributes of the form `"name"="value"`.
    pub fn attributes(self) -> Vec<(String, String)> {
        let (api, function) = self.function();
        let part = |attribute: Ref, read: unsafe extern "C" fn(Ref, *mut c_uint) -> Text| unsafe {
            let mut length = 0;
            let start = read(attribute, &raw mut length);
            lossy(&bytes(start, length as usize))
        };
        let mut all =
            vec![null_mut(); unsafe { (api.LLVMGetAttributeCountAtIndex)(function, FUNCTION_INDEX) } as usize];
        unsafe { (api.LLVMGetAttributesAtIndex)(function, FUNCTION_INDEX, all.as_mut_ptr()) };
        all.retain(|&attribute| unsafe { (api.LLVMIsStringAttribute)(attribute) } != 0);
        all.into_iter()
            .map(|it| (part(it, api.LLVMGetStringAttributeKind), part(it, api.LLVMGetStringAttributeValue)))
            .collect()
    }

    fn add_keyword(self, index: c_uint, kind: c_uint) {
        let (api, function) = self.function();
        unsafe {
            (api.LLVMAddAttributeAtIndex)(function, index, (api.LLVMCreateEnumAttribute)(self.context.handle, kind, 0))
        }
    }

    /// Adds `"name"="value"`, or the keyword `name` if it is one and there is no value.
    pub fn add_attribute(self, name: &str, value: &str) {
        let (api, function) = self.function();
        if value.is_empty()
            && let Some(kind) = self.context.attribute_kind(name)
        {
            return self.add_keyword(FUNCTION_INDEX, kind);
        }
        unsafe {
            let attribute = (api.LLVMCreateStringAttribute)(
                self.context.handle,
                name.as_ptr().cast(),
                name.len() as c_uint,
                value.as_ptr().cast(),
                value.len() as c_uint,
            );
            (api.LLVMAddAttributeAtIndex)(function, FUNCTION_INDEX, attribute);
        }
    }

    pub fn remove_attribute(self, name: &str) {
        let (api, function) = self.function();
        if let Some(kind) = self.context.attribute_kind(name) {
            unsafe { (api.LLVMRemoveEnumAttributeAtIndex)(function, FUNCTION_INDEX, kind) };
        }
        unsafe {
            (api.LLVMRemoveStringAttributeAtIndex)(function, FUNCTION_INDEX, name.as_ptr().cast(), name.len() as c_uint)
        }
    }

    /// Adds the keyword `name` to each argument that has none of the keywords `unless`.
    pub fn add_to_arguments(self, name: &str, unless: &[&str]) {
        let (api, function) = self.function();
        let Some(kind) = self.context.attribute_kind(name) else { return };
        for index in 1..=unsafe { (api.LLVMCountParams)(function) } {
            let mut obstacles = unless.iter().filter_map(|name| self.context.attribute_kind(name));
            if obstacles.all(|kind| unsafe { (api.LLVMGetEnumAttributeAtIndex)(function, index, kind) }.is_null()) {
                self.add_keyword(index, kind);
            }
        }
    }
}
