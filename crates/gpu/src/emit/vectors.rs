//! Putting elements together into vectors and words, and taking them apart. One undoes the other at no cost.

use smalti_ir::{Type, Value};

use super::Emitter;
use crate::llvm::{self, OpKind as Llvm};

impl Emitter<'_> {
    pub fn bits_of(&self, ty: Type) -> u32 {
        ty.element(self.ir).bit_width(self.ir).unwrap_or(64) * ty.element_count(self.ir).unwrap_or(1) as u32
    }

    /// A vector of `count` elements, or the element itself for one.
    pub fn vector_type(&self, count: usize, element: Type) -> Type {
        if count == 1 { element } else { self.ir.vector(&[count as i64], element) }
    }

    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        let value = value.producer::<llvm::BitcastOp>(self.ir).map_or(value, |cast| cast.arg(self.ir));
        if self.ty(value) == ty { value } else { self.pure(Llvm::Bitcast, &[value], &[], ty) }
    }

    /// The vector that `value` is element `index` of.
    fn whole_of(&self, value: Value, index: usize) -> Option<Value> {
        let extract = value.producer::<llvm::ExtractelementOp>(self.ir)?;
        (self.known_int(extract.position(self.ir)) == Some(index as i64)).then(|| extract.vector(self.ir))
    }

    pub fn vector(&mut self, elements: &[Value]) -> Value {
        let ty = self.vector_type(elements.len(), self.ty(elements[0]));
        if let &[only] = elements {
            return only;
        }
        // All elements of one vector, in their order, are that vector.
        if let Some(whole) = self.whole_of(elements[0], 0)
            && self.ty(whole) == ty
            && (0..).zip(elements).all(|(index, &value)| self.whole_of(value, index) == Some(whole))
        {
            return whole;
        }
        if let Some(constant) = elements[0].producer::<llvm::MlirConstantOp>(self.ir)
            && elements.iter().all(|&value| value == elements[0])
        {
            return self.constant(constant.value(self.ir), ty);
        }
        self.vector_of(elements, ty)
    }

    /// A vector of `ty`, also for one element.
    pub fn vector_of(&mut self, elements: &[Value], ty: Type) -> Value {
        let mut vector = self.poison(ty);
        for (index, &element) in (0..).zip(elements) {
            let position = self.i32(index);
            vector = self.pure(Llvm::Insertelement, &[vector, element, position], &[], ty);
        }
        self.parts.insert(vector, elements.to_vec());
        vector
    }

    /// The elements of `vector`. A scalar is its own only element.
    pub fn elements(&mut self, vector: Value) -> Vec<Value> {
        if let Some(parts) = self.parts.get(&vector) {
            return parts.clone();
        }
        let ty = self.ty(vector);
        if !ty.is_shaped(self.ir) {
            return vec![vector];
        }
        let count = ty.element_count(self.ir).expect("a vector has a static shape");
        let element = ty.element(self.ir);
        let extract = |index: i64| {
            let position = self.i32(index);
            self.pure(Llvm::Extractelement, &[vector, position], &[], element)
        };
        (0..count).map(extract).collect()
    }

    /// The type that moves `count` of `element` through memory: words, unless it is less than one.
    pub fn packed_type(&self, count: usize, element: Type) -> Type {
        match self.bits_of(element) * count as u32 {
            _ if self.bits_of(element) >= 32 => self.vector_type(count, element),
            bits @ ..32 => self.ir.int_type(bits),
            bits => self.vector_type(bits as usize / 32, Type::I32),
        }
    }

    /// `elements` as one value of [`packed_type`](Self::packed_type).
    pub fn pack(&mut self, elements: &[Value]) -> Value {
        let element = self.ty(elements[0]);
        if self.bits_of(element) >= 32 {
            return self.vector(elements);
        }
        let per_word = 32 / self.bits_of(element) as usize;
        let word = |chunk: &[Value]| {
            let vector = self.vector(chunk);
            let ty = self.packed_type(chunk.len(), element);
            self.bitcast(vector, ty)
        };
        let words: Vec<Value> = elements.chunks(per_word).map(word).collect();
        self.vector(&words)
    }

    pub fn unpack(&mut self, packed: Value, element: Type) -> Vec<Value> {
        let mut elements = Vec::new();
        for word in self.elements(packed) {
            let ty = self.vector_type((self.bits_of(self.ty(word)) / self.bits_of(element)) as usize, element);
            let vector = self.bitcast(word, ty);
            elements.extend(self.elements(vector));
        }
        elements
    }

    /// The type in which memory holds a value of `ty`.
    pub fn stored_type(&self, ty: Type) -> Type {
        match ty.bit_width(self.ir) {
            Some(..8) => Type::I8,
            Some(_) => ty,
            None => Type::I64,
        }
    }

    /// `value` in its [`stored_type`](Self::stored_type).
    pub fn storable(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let cast = if ty.bit_width(self.ir).is_some() { Llvm::Zext } else { Llvm::Ptrtoint };
        self.cast(cast, value, self.stored_type(ty))
    }

    /// Undoes [`storable`](Self::storable).
    pub fn restore(&mut self, stored: Value, ty: Type) -> Value {
        self.cast(if ty.bit_width(self.ir).is_some() { Llvm::Trunc } else { Llvm::Inttoptr }, stored, ty)
    }

    pub fn pack_stored(&mut self, elements: impl IntoIterator<Item = Value>) -> Value {
        let stored: Vec<Value> = elements.into_iter().map(|value| self.storable(value)).collect();
        self.pack(&stored)
    }

    pub fn unpack_stored(&mut self, packed: Value, ty: Type) -> Vec<Value> {
        self.unpack(packed, self.stored_type(ty)).into_iter().map(|stored| self.restore(stored, ty)).collect()
    }

    /// Applies `change` to each 32 bits of `value`.
    pub fn per_word(&mut self, value: Value, mut change: impl FnMut(&mut Self, Value) -> Value) -> Value {
        let ty = self.ty(value);
        let stored = self.storable(value);
        let stored_type = self.ty(stored);
        let bits = self.bits_of(self.ty(stored));
        let words_type = if bits > 32 { self.vector_type(2, Type::I32) } else { self.ir.int_type(bits) };
        let words = self.bitcast(stored, words_type);
        let mut words = self.elements(words);
        for word in &mut words {
            let narrow = self.ty(*word);
            let wide = self.resize(*word, Type::I32);
            let changed = change(self, wide);
            *word = self.resize(changed, narrow);
        }
        let words = self.vector(&words);
        let stored = self.bitcast(words, stored_type);
        self.restore(stored, ty)
    }
}
