//! Calls of the runtime that keep every register.
//!
//! An ordinary call on a loop's rare path makes the loop hold its values on the stack. Through a
//! trampoline, only the rare path pays for saving them.

use cranelift_codegen::Context;
use cranelift_codegen::ir::{InstBuilder, Signature, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use dcop_runtime::machine::offset;

use super::function::{TRUSTED, Translator};
use super::{WORD, signature_of};

pub struct Trampoline {
    id: FuncId,
    target: *const (),
    signature: Signature,
}

impl Translator<'_> {
    /// Calls an `extern "C"` function of the machine and these words. What it returns, if
    /// anything, is left in the machine.
    pub fn call_keeping_registers(&mut self, target: *const (), words: &[Value]) {
        let trampolines = &mut self.linkage.trampolines;
        let id = trampolines.iter().find(|it| it.target == target).map(|it| it.id);
        let id = id.unwrap_or_else(|| {
            let signature = signature_of(CallConv::PreserveAll, &vec![WORD; 1 + words.len()], &[]);
            let id = self.module.declare_anonymous_function(&signature);
            let id = id.expect("an anonymous function clashes with none");
            trampolines.push(Trampoline { id, target, signature });
            id
        });
        let trampoline = self.import(id);
        self.builder.ins().call(trampoline, &[&[self.machine], words].concat());
    }
}

impl Trampoline {
    pub fn define(
        &self,
        module: &mut JITModule,
        context: &mut Context,
        scratch: &mut FunctionBuilderContext,
    ) {
        context.func.signature = self.signature.clone();
        let mut builder = FunctionBuilder::new(&mut context.func, scratch);
        let block = builder.create_block();
        builder.append_block_params_for_function_params(block);
        builder.switch_to_block(block);
        let words = builder.block_params(block).to_vec();
        let convention = module.isa().default_call_conv();
        let signature = signature_of(convention, &vec![WORD; words.len()], &[WORD]);
        let signature = builder.import_signature(signature);
        let address = builder.ins().iconst(WORD, self.target as i64);
        let call = builder.ins().call_indirect(signature, address, &words);
        let returned = builder.inst_results(call)[0];
        builder.ins().store(TRUSTED, returned, words[0], offset::RETURNED as i32);
        builder.ins().return_(&[]);
        builder.seal_all_blocks();
        builder.finalize(module.target_config());
        module.define_function(self.id, context).expect("the trampoline is valid");
        module.clear_context(context);
    }
}
