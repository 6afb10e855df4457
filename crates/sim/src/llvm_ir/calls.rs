//! Functions and their calls.
//!
//! There is no stack. Each function has fixed registers for its parameters and its result, and a call copies to and
//! from those. That is right because recursion is refused. A function is decoded only once a call of it has been seen,
//! so what the kernel never reaches may use anything.

use smalti_ir::{Result, bail, ensure, error};

use super::emit::Variable;
use super::text::Body;
use super::{Action, Decoder, Value};

pub struct Signature<'a> {
    pub body: &'a Body<'a>,
    /// Each has its name, with `%`.
    parameters: Vec<(String, Variable)>,
    pub result: Variable,
    /// The indices of the functions that this one calls.
    callees: Vec<usize>,
}

impl<'a> Decoder<'a> {
    pub(super) fn kernel(&mut self, body: &'a Body<'a>) -> Result<()> {
        self.line = body.header.line;
        self.flushes = self.flushes_denormals(body);
        self.add_signature(body)?;
        for (_, Variable { ty, registers }) in &self.signatures[0].parameters {
            ensure!(registers.len() == 1 && ty.scalar_bits() > 0, "a kernel's parameter must be a number or a pointer");
            self.program.parameters.push((ty.clone(), registers[0]));
        }
        while let Some(signature) = self.present_function() {
            let function = self.function(signature.body)?;
            self.program.functions.push(function);
        }
        self.check_no_recursion()
    }

    /// The function that is being decoded. There is none while the variables are.
    pub(super) fn present_function(&self) -> Option<&Signature<'a>> {
        self.signatures.get(self.program.functions.len())
    }

    /// The value called `name` in the present function.
    pub(super) fn local(&self, name: &str) -> Result<Value> {
        if let Some(value) = self.locals.get(name) {
            return Ok(value.clone());
        }
        let mut parameters = self.present_function().into_iter().flat_map(|signature| &signature.parameters);
        let (_, parameter) =
            parameters.find(|(own, _)| own == name).ok_or_else(|| error!("{name} is not defined here"))?;
        Ok(parameter.value())
    }

    fn flushes_denormals(&self, body: &Body<'_>) -> bool {
        let group = body.header.tokens.first_with_prefix('#');
        let attributes = group.and_then(|group| self.outline.attributes.get(group)).copied().unwrap_or_default();
        // The spellings of LLVM 22 and of LLVM 24.
        attributes.contains("\"denormal-fp-math-f32\"=\"preserve-sign") || attributes.contains("float: preservesign")
    }

    fn add_signature(&mut self, body: &'a Body<'a>) -> Result<()> {
        let mut cursor = body.header.tokens;
        let result_type = self.ty(&mut cursor)?;
        cursor.expect(body.name)?;
        cursor.expect("(")?;
        let mut unnamed = 0;
        let parameters = cursor.list(")", |cursor| {
            let ty = self.ty(cursor)?;
            cursor.skip_words(|word| matches!(word, "byval" | "byref"));
            ensure!(!cursor.peek().starts_with("by"), "the simulator has no '{}' parameters", cursor.peek());
            let name = if cursor.peek().starts_with('%') {
                cursor.take().to_owned()
            } else {
                unnamed += 1;
                format!("%{}", unnamed - 1)
            };
            Ok((name, self.new_variable(&ty)?))
        })?;
        let result = self.new_variable(&result_type)?;
        self.signatures.push(Signature { body, parameters, result, callees: Vec::new() });
        Ok(())
    }

    /// The index of the function `name`. At its first call, it is put on the worklist.
    fn callee(&mut self, name: &str) -> Result<usize> {
        if let Some(index) = self.signatures.iter().position(|signature| signature.body.name == name) {
            return Ok(index);
        }
        let body = self.outline.functions.iter().find(|body| body.name == name);
        self.add_signature(body.ok_or_else(|| error!("{name} is called, but the module does not define it"))?)?;
        Ok(self.signatures.len() - 1)
    }

    /// Calls a function of the module.
    pub(super) fn call(&mut self, name: &str, arguments: &[Value]) -> Result<Value> {
        let callee = self.callee(name)?;
        let caller = self.program.functions.len();
        self.signatures[caller].callees.push(callee);

        let parameters = self.signatures[callee].parameters.clone();
        ensure!(parameters.len() == arguments.len(), "{name} takes {} arguments", parameters.len());
        for ((_, parameter), argument) in parameters.iter().zip(arguments) {
            self.assign(parameter, argument)?;
        }
        self.emit_action(Action::Call(callee));

        // The next call of the same function overwrites its result.
        let result = self.signatures[callee].result.value();
        let copy = self.new_variable(&result.ty)?;
        self.assign(&copy, &result)?;
        Ok(copy.value())
    }

    /// Clears the call graph from its leaves on. What is left is in a cycle, or leads to one.
    fn check_no_recursion(&mut self) -> Result<()> {
        let mut left: Vec<usize> = (0..self.signatures.len()).collect();
        let mut is_cleared = vec![false; left.len()];
        while let Some(position) =
            left.iter().position(|&it| self.signatures[it].callees.iter().all(|&callee| is_cleared[callee]))
        {
            is_cleared[left.remove(position)] = true;
        }
        let Some(&last) = left.last() else { return Ok(()) };
        let body = self.signatures[last].body;
        self.line = body.header.line;
        bail!("the simulator cannot run the recursion that {} is in or leads to", body.name)
    }
}
