//! Codex's `apply_patch`, which takes its patch as its operand or its input.

use sneck_core::patch::{CODEX_START, Change, for_each_file};

use crate::programs::Invocation;
use crate::value::Argument;
use crate::walk::{PathAccess, Walker};

impl Walker<'_> {
    pub(super) fn apply_patch(&mut self, program: &Argument, call: &Invocation) {
        let patch = match call.operands.first() {
            Some(operand) => operand.value.clone(),
            None => self.content(&self.implied("-")),
        };
        let Some(text) = patch.literal().filter(|text| text.contains(CODEX_START)) else {
            return self.undescribed(&program.span);
        };
        for_each_file(text, |path, change| {
            let accesses: &[PathAccess] = match change {
                Change::Edited => &[PathAccess::WRITE],
                Change::Replaced => &[PathAccess::REPLACE],
                Change::Deleted => &[PathAccess::DELETE],
                Change::Moved => &[PathAccess::READ, PathAccess::WRITE],
            };
            let file = self.implied(path);
            accesses.iter().for_each(|access| self.access(&file, *access));
        });
    }
}
