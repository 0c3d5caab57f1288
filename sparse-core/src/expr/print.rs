//! Writes an operator in its notation, such as `x + y` or `x.min(y)`, with parentheses around the operands that need
//! them.

use super::{Notation, Op};

/// Text, and whether it needs parentheses to be an operand.
pub struct Text {
    pub text: String,
    pub loose: bool,
}

impl Text {
    pub fn tight(text: String) -> Self {
        Self { text, loose: false }
    }

    pub fn loose(text: String) -> Self {
        Self { text, loose: true }
    }

    pub fn operand(&self) -> String {
        if self.loose { format!("({})", self.text) } else { self.text.clone() }
    }

    pub fn list(items: &[Self]) -> String {
        Vec::from_iter(items.iter().map(|item| item.text.as_str())).join(", ")
    }
}

/// An operator in its notation. `result` is the name of the type that it gives.
pub fn applied(op: Op, operands: &[Text], result: &str) -> Text {
    let name = op.law().name;
    let first = operands[0].operand();
    match op.law().notation {
        Notation::Infix(symbol) => Text::loose(format!("{first} {symbol} {}", operands[1].operand())),
        Notation::Prefix(symbol) => Text::loose(format!("{symbol}{first}")),
        Notation::Method => Text::tight(format!("{first}.{name}({})", Text::list(&operands[1..]))),
        Notation::Field => Text::tight(format!("{first}.{name}")),
        Notation::Predicate => Text::tight(format!("cmp::{name}({})", Text::list(operands))),
        Notation::Internal if op == Op::Cast => Text::loose(format!("{first} as {result}")),
        Notation::Internal => Text::tight(format!("{name}({})", Text::list(operands))),
    }
}
