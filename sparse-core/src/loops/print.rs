//! The loop IR goes in, and the text that `explain` shows comes out.

use super::{
    Allocation, Array, Block, Effect, Finish, Gather, Lead, Part, Program, Query, Region, Stmt, Value, ValueKind,
    Window,
};
use crate::expr::{Constant, Op, Text, Type, applied};
use crate::ids::{Id, TensorId, VarId};
use crate::kernel::Kernel;
use std::collections::HashMap;

impl Program {
    pub fn show(&self, kernel: &Kernel) -> String {
        let mut printer = Printer {
            kernel,
            program: self,
            text: String::new(),
            depth: 0,
            names: HashMap::new(),
            visible: Vec::new(),
        };
        self.body.iter().for_each(|stmt| printer.stmt(stmt));
        printer.text
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    text: String,
    depth: usize,
    names: HashMap<VarId, String>,
    /// The names in scope, which a new variable must not take.
    visible: Vec<String>,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn declare(&mut self, var: VarId) -> String {
        let base = &self.program.vars[var].name;
        let mut candidates = (1..).map(|number| if number == 1 { base.clone() } else { format!("{base}{number}") });
        let name = candidates.find(|name| !self.visible.contains(name)).expect("there is no end to them");
        self.visible.push(name.clone());
        self.names.insert(var, name.clone());
        name
    }

    /// `heading` may declare variables, which last as long as what `inside` prints.
    fn nested(&mut self, heading: impl FnOnce(&mut Self) -> String, inside: impl FnOnce(&mut Self)) {
        let visible = self.visible.len();
        let heading = heading(self);
        self.line(&format!("{heading}:"));
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.visible.truncate(visible);
    }

    fn block(&mut self, heading: impl FnOnce(&mut Self) -> String, block: &Block) {
        self.nested(heading, |printer| block.iter().for_each(|stmt| printer.stmt(stmt)));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let line = match stmt {
            Stmt::Let(var, value) => format!("let {} = {}", self.declare(*var), self.show(value)),
            Stmt::Lanes(var, count, value) => format!("let {} = [{}; {count}]", self.declare(*var), self.show(value)),
            Stmt::Set(place, value) => format!("{} = {}", self.show(place), self.show(value)),
            Stmt::For { var, range: [from, to], body, .. } => {
                let range = format!("{}..{}", self.value(from).operand(), self.value(to).operand());
                return self.block(|printer| format!("for {} in {range}", printer.declare(*var)), body);
            }
            Stmt::While(condition, body) => {
                return self.block(|printer| format!("while {}", printer.show(condition)), body);
            }
            Stmt::If(condition, then, otherwise) => {
                self.block(|printer| format!("if {}", printer.show(condition)), then);
                if !otherwise.is_empty() {
                    self.block(|_| "else".to_owned(), otherwise);
                }
                return;
            }
            Stmt::Escape(label, body) => return self.block(|_| format!("block {}", label.number()), body),
            Stmt::Leave(label) => format!("leave block {}", label.number()),
            Stmt::Do(effect, operands) => self.effect(*effect, operands),
            Stmt::Append { room, body, .. } => {
                return self.block(|printer| format!("with room for {}", printer.show(room)), body);
            }
            Stmt::Update { tensor, at, slot, body } => {
                let place = format!("{}[{}]", self.tensor(*tensor), self.list(at));
                return self.block(|printer| format!("with {} as {place}", printer.declare(*slot)), body);
            }
            Stmt::Region(region) => return self.region(region),
            Stmt::Window(window) => return self.window(window),
            Stmt::Spread(spread) => {
                let [from, to] = spread.range.each_ref().map(|end| self.value(end).operand());
                let heading =
                    |printer: &mut Self| format!("for {} in {from}..{to}, all at once", printer.declare(spread.var));
                return self.nested(heading, |printer| {
                    spread.body.iter().chain(&spread.merge).for_each(|stmt| printer.stmt(stmt));
                });
            }
        };
        self.line(&line);
    }

    fn region(&mut self, region: &Region) {
        if !region.setup.is_empty() {
            self.block(|_| "on each thread".to_owned(), &region.setup);
            self.visible.extend(region.setup.iter().filter_map(|stmt| match stmt {
                Stmt::Let(var, _) => Some(self.names[var].clone()),
                _ => None,
            }));
        }
        let how = match (&region.work, &region.gather) {
            (None, _) => "as one chunk",
            (_, Gather::Sums(..)) => "in parallel, each adding to its own copy",
            _ => "in parallel",
        };
        let extent = self.show(&region.extent);
        let [from, to] = region.range;
        self.block(
            |printer| format!("for {}..{} of 0..{extent} {how}", printer.declare(from), printer.declare(to)),
            &region.body,
        );
        if let Gather::Partials { left, merge } = &region.gather {
            for var in left {
                self.names.insert(*var, format!("chunk.{}", self.program.vars[*var].name));
            }
            self.block(|_| "for each chunk, in order".to_owned(), merge);
        }
    }

    fn window(&mut self, window: &Window) {
        let names = Vec::from_iter(window.segments.iter().map(|segment| self.tensor(segment.tensor).to_owned()));
        let leaders = |side: usize| if window.lead == Lead::Merged { names.join(" or ") } else { names[side].clone() };
        let heading = format!("while {}, several at a time if that pays", self.show(&window.proceed));
        self.nested(
            |_| heading,
            |printer| {
                for segment in &window.segments {
                    printer.declare(segment.value);
                    printer.declare(segment.has);
                }
                for (number, side) in window.sides.iter().enumerate() {
                    let among = match window.needs.evaluate(
                        &|leaf| leaf.map(|&at| names[at].clone()),
                        joined(" and "),
                        joined(" or "),
                    ) {
                        _ if number > 0 => format!(" that {} lacks", names[0]),
                        Some(others) => format!(" that {others} has"),
                        None => String::new(),
                    };
                    printer.nested(
                        |printer| format!("for {} of {}{among}", printer.declare(side.coordinate), leaders(number)),
                        |printer| {
                            side.body.iter().for_each(|stmt| printer.stmt(stmt));
                            let operands =
                                [Value::var(side.coordinate, Type::Usize), side.value.clone(), side.keep.clone()];
                            printer.line(&printer.effect(Effect::Push, &operands));
                        },
                    );
                }
            },
        );
    }

    fn effect(&self, effect: Effect, operands: &[Value]) -> String {
        let (all, one) = (self.list(operands), |number: usize| self.show(&operands[number]));
        match effect {
            Effect::Store(array) if operands.len() > 2 => {
                format!("{}[{} if {}] = {}", self.array(array), one(0), one(2), one(1))
            }
            Effect::Store(array) => format!("{}[{}] = {}", self.array(array), one(0), one(1)),
            Effect::Prefetch(array) => format!("prefetch {} of {} from {}", one(1), self.array(array), one(0)),
            Effect::Check(id) => format!("fail with {} if {}", self.program.failures[id].variant, one(0)),
            Effect::Allocate(tensor, allocation) => {
                let kind = match allocation {
                    Allocation::Dense => "dense",
                    Allocation::Like(_) => "values",
                    Allocation::Builder => "sparse",
                    Allocation::Accumulators { .. } => "accumulators",
                    Allocation::Workspace => "workspace",
                    Allocation::List { .. } => "list",
                };
                format!("allocate {} as {kind}({all})", self.tensor(tensor))
            }
            Effect::Open(level) => format!("open level {level} beneath {all}"),
            Effect::Keep(level) => format!("keep {all} in level {level}"),
            Effect::Put => format!("put {} at {}", one(1), one(0)),
            Effect::Push if operands[2].truth() == Some(true) => format!("push ({}, {})", one(0), one(1)),
            Effect::Push => format!("push ({}, {}) if {}", one(0), one(1), one(2)),
            Effect::Insert(tensor) => format!("insert ({all}) into {}", self.tensor(tensor)),
            Effect::Drain(tensor) => format!("sort {}", self.tensor(tensor)),
            Effect::Finish(Finish::Like(model)) => format!("finish with the pattern of {} ({all})", self.tensor(model)),
            Effect::Finish(_) => format!("finish {all}").trim_end().to_owned(),
        }
    }

    fn tensor(&self, tensor: TensorId) -> &str {
        &self.kernel.tensors[tensor].name
    }

    fn array(&self, array: Array) -> String {
        let name = self.tensor(array.tensor);
        match array.part {
            Part::Positions(level) => format!("{name}.pos{level}"),
            Part::Coordinates(level) => format!("{name}.crd{level}"),
            Part::Values => format!("{name}.val"),
            Part::Flags => format!("{name}.has"),
        }
    }

    fn show(&self, value: &Value) -> String {
        self.value(value).text
    }

    fn list(&self, values: &[Value]) -> String {
        Text::list(&Vec::from_iter(values.iter().map(|value| self.value(value))))
    }

    fn value(&self, value: &Value) -> Text {
        let operands = Vec::from_iter(value.operands.iter().map(|operand| self.value(operand)));
        let all = Text::list(&operands);
        Text::tight(match value.kind {
            ValueKind::Const(past) if value.ty == Type::Usize && past == Constant::extreme(value.ty, true) => {
                "MAX".to_owned()
            }
            ValueKind::Const(constant) => constant.to_string(),
            ValueKind::Var(var) => self.names[&var].clone(),
            ValueKind::Lane(var) => format!("{}[{all}]", self.names[&var]),
            ValueKind::Scalar(scalar) => crate::diagnostic::spelled(&self.kernel.scalars[scalar].source),
            ValueKind::Ask(Query::Size(tensor, dimension)) => format!("{}.shape[{dimension}]", self.tensor(tensor)),
            ValueKind::Ask(Query::Stride(tensor, dimension)) => format!("{}.stride[{dimension}]", self.tensor(tensor)),
            ValueKind::Ask(Query::Fill(tensor)) => format!("{}.fill", self.tensor(tensor)),
            ValueKind::Ask(Query::Base(tensor)) => format!("{}.base", self.tensor(tensor)),
            ValueKind::Ask(Query::Crowding(tensor)) => format!("{}.crowding", self.tensor(tensor)),
            ValueKind::Ask(Query::Count(array)) => format!("{}.len", self.array(array)),
            ValueKind::Ask(Query::Appended(level)) => format!("output.crd{level}.len"),
            ValueKind::Ask(Query::Origin) => "output.origin".to_owned(),
            ValueKind::Ask(Query::Stored) => "output.val.len".to_owned(),
            ValueKind::Ask(Query::Item) => "item".to_owned(),
            ValueKind::Ask(Query::Tuned) => "tuned".to_owned(),
            ValueKind::Load(array) if operands.len() == 1 => format!("{}[{all}]", self.array(array)),
            ValueKind::Load(array) => format!("{}[{} if {}]", self.array(array), operands[0].text, operands[1].text),
            ValueKind::Seek { array, .. } => format!("seek({}, {all})", self.array(array)),
            ValueKind::Apply(op) => return applied(op, &operands, &self.kernel.type_name(value.ty)),
            ValueKind::Seldom => format!("seldom({all})"),
            ValueKind::Accumulate => return applied(Op::Add, &operands, ""),
            ValueKind::Skipping => {
                format!("select({} < {}, 0, {})", operands[1].text, operands[2].text, operands[0].text)
            }
            ValueKind::Select => format!("select({all})"),
            ValueKind::Call(call) => format!("{}({all})", self.kernel.calls[call].name),
        })
    }
}

fn joined(word: &'static str) -> impl Fn(Option<String>, Option<String>) -> Option<String> + Copy {
    move |x, y| Some(format!("{}{word}{}", x?, y?))
}
