//! The statements of a random program.

use super::terms::{Drawn, Subscript, Term, drawn, names, place, read, whole};
use super::{Axis, Drawer, Index, Returned, Role, World};

pub type Statement = Drawn<()>;

/// How a value meets the one that is there.
#[derive(Clone, Copy)]
struct Update {
    symbol: &'static str,
    apply: fn(f64, f64) -> f64,
}

const SET: Update = Update { symbol: "=", apply: |_, new| new };
const ADD: Update = Update { symbol: "+=", apply: |old, new| old + new };
const SUBTRACT: Update = Update { symbol: "-=", apply: |old, new| old - new };
const MULTIPLY: Update = Update { symbol: "*=", apply: |old, new| old * new };
const LEAST: Update = Update { symbol: "min", apply: f64::min };
const GREATEST: Update = Update { symbol: "max", apply: f64::max };

fn block(statements: Vec<Statement>) -> Statement {
    let text = String::from_iter(statements.iter().map(|statement| statement.text.as_str()));
    drawn(format!("{{\n{text}}}\n"), move |world| statements.iter().for_each(|statement| (statement.run)(world)))
}

fn axes(indices: &[Index]) -> Vec<Axis> {
    indices.iter().map(|index| index.axis).collect()
}

impl Drawer {
    pub fn statement(&mut self) -> Statement {
        match self.draw.below(if self.is_for_device { 16 } else { 21 }) {
            0..=5 => self.local(),
            6 => self.top(),
            7 | 8 => self.scalar(),
            9..=12 => self.assignment(),
            13 | 14 => self.scatter(),
            15 => self.branch(),
            16 => self.repetition(),
            _ => self.recurrence(),
        }
    }

    /// Its text is only an expression.
    pub fn result(&mut self) -> (Returned, Statement) {
        if let Some(local) = self.existing(30, |_, tensor| tensor.role == Role::Local) {
            return (Returned::Tensor(local), drawn(format!("t{local}"), |_| ()));
        }
        let indices = self.indices();
        let term = self.anchored(&indices, &[], 2);
        if self.draw.chance(40) {
            let total = self.sum(&indices, term);
            let number = self.name();
            return (Returned::Scalar(number), Statement { text: total.text.clone(), ..define(number, total) });
        }
        let (tensor, statement) = self.made(&indices, term, "");
        // No later result can name it.
        self.hidden.push(tensor);
        (Returned::Tensor(tensor), statement)
    }

    fn made(&mut self, indices: &[Index], term: Term, format: &'static str) -> (usize, Statement) {
        let tensor = self.add(Role::Local, format, axes(indices));
        let indices = indices.to_vec();
        let statement = drawn(format!("|{}| {}", names(&indices), term.text), move |world| {
            let values = world.each(&indices, |world| (term.run)(world));
            world.tensors[tensor].entries = values.into_iter().filter_map(|(at, value)| Some((at, value?))).collect();
        });
        (tensor, statement)
    }

    fn local(&mut self) -> Statement {
        let indices = self.indices();
        let is_exact = self.draw.chance(25);
        let term = if is_exact { self.exact(&indices) } else { self.anchored(&indices, &[], 2) };
        let format = if !is_exact && self.draw.chance(20) { self.format(indices.len()) } else { "" };
        let (tensor, closure) = self.made(&indices, term, format);
        self.tensors[tensor].is_exact = is_exact;
        let ty = if format.is_empty() { String::new() } else { format!(": {}", self.tensors[tensor].spelled(self.ty)) };
        Statement { text: format!("let t{tensor}{ty} = {};\n", closure.text), ..closure }
    }

    /// A term that is present just where the oracle says.
    fn exact(&mut self, indices: &[Index]) -> Term {
        if self.draw.chance(35) {
            return self.anchor(indices, true);
        }
        let (term, reduced) = self.contraction(indices, true);
        self.sum(&[reduced], term)
    }

    fn top(&mut self) -> Statement {
        let indices = self.indices();
        let along = self.draw.below(indices.len());
        let count = self.draw.below(4);
        let term = self.exact(&indices);
        let text = format!("top({count}, {}, {})", names(&indices[along..=along]), term.text);
        let (tensor, all) = self.made(&indices, Term { text, ..term }, "");
        self.tensors[tensor].is_exact = true;
        drawn(format!("let t{tensor} = {};\n", all.text), move |world| {
            (all.run)(world);
            let entries = world.tensors[tensor].entries.clone();
            world.tensors[tensor].entries.retain(|at, value| {
                let is_beside = |other: &[usize]| (0..at.len()).all(|k| k == along || other[k] == at[k]);
                let wins = |&(other, rival): &(&Vec<usize>, &f64)| {
                    rival > value || (rival == value && other[along] < at[along])
                };
                entries.iter().filter(|(other, _)| is_beside(other)).filter(wins).count() < count
            });
        })
    }

    fn scalar(&mut self) -> Statement {
        let indices = self.indices();
        let term = self.anchored(&indices, &[], 1);
        let total = self.sum(&indices, term);
        let number = self.name();
        self.scalars.push(number);
        define(number, total)
    }

    /// One with these axes. Unless it `may_be_sparse`, it is dense.
    fn target(&mut self, axes: Vec<Axis>, may_be_sparse: bool) -> usize {
        let may_be_sparse = may_be_sparse && !self.is_for_device;
        let pinned = self.pinned.clone();
        let is_free = |number: usize| may_be_sparse && !pinned.contains(&number);
        let known = self.existing(60, |number, it| {
            it.role == Role::Target && it.axes == axes && (is_free(number) || it.is_dense())
        });
        known.unwrap_or_else(|| {
            let format = if may_be_sparse { self.format(axes.len()) } else { ["Vec", "Array2"][axes.len() - 1] };
            self.add(Role::Target, format, axes)
        })
    }

    /// A term that does not read the target.
    fn without(&mut self, target: usize, draw: impl FnOnce(&mut Self) -> Term) -> Term {
        self.unreadable = Some(target);
        let term = draw(self);
        self.unreadable = None;
        term
    }

    pub fn assignment(&mut self) -> Statement {
        let indices = self.indices();
        let target = self.target(axes(&indices), self.counters.is_empty() && !self.is_repeated);
        let term = self.without(target, |drawer| drawer.anchored(&indices, &[], 2));
        let update = self.draw.pick(&[SET, SET, ADD, ADD, SUBTRACT, MULTIPLY]);
        closure(&indices, target, indices.iter().copied().map(whole).collect(), update, term)
    }

    fn scatter(&mut self) -> Statement {
        let indices = self.indices();
        let rank = 1 + self.draw.below(2);
        let each = (0..rank).map(|dimension| match indices.get(dimension).copied() {
            Some(index) if dimension > 0 && self.draw.chance(50) => (whole(index), index.axis),
            Some(index) if rank < indices.len() && self.draw.chance(20) => (whole(index), index.axis),
            index => self.computed(index.unwrap_or(indices[0])),
        });
        let (subscripts, axes): (Vec<_>, _) = each.unzip();
        let target = self.target(axes, self.counters.is_empty() && !self.is_repeated);
        let update = self.draw.pick(&[ADD, ADD, ADD, SUBTRACT, MULTIPLY, LEAST, GREATEST]);
        let adds = matches!(update.symbol, "+=" | "-=");
        let term =
            self.without(
                target,
                |drawer| if adds { drawer.anchored(&indices, &[], 1) } else { drawer.anchor(&indices, true) },
            );
        // Read with `[]`, the empty sums of a local tensor would count as zeros.
        let text = match term.text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((name, at)) if !adds && self.tensors[name[1..].parse::<usize>().unwrap()].role == Role::Local => {
                format!("{name}.get({at})?")
            }
            _ => term.text.clone(),
        };
        let at = place(subscripts);
        let left = format!("t{target}[{}]", at.text);
        let assignment = match update.symbol {
            method @ ("min" | "max") => format!("{left} = {left}.{method}({text})"),
            symbol => format!("{left} {symbol} {text}"),
        };
        drawn(format!("|{}| {assignment};\n", names(&indices)), move |world| {
            world.each(&indices, |world| {
                let Some(term) = (term.run)(world) else { return };
                let at = (at.run)(world);
                let old = world.get(target, &at).unwrap_or(0.0);
                world.set(target, at, (update.apply)(old, term));
            });
        })
    }

    /// Some statements, whose scalars and local tensors end with them.
    fn steps(&mut self, mut one: impl FnMut(&mut Self) -> Statement) -> Statement {
        let outside = self.scalars.len();
        let mut statements = Vec::from_iter(self.draw.chance(30).then(|| self.step_scalar()));
        let local = self.draw.chance(30).then(|| {
            statements.push(if self.draw.chance(80) { self.local() } else { self.top() });
            self.tensors.len() - 1
        });
        statements.extend((0..1 + self.draw.below(2)).map(|_| one(self)));
        self.scalars.truncate(outside);
        self.hidden.extend(local);
        block(statements)
    }

    fn step_scalar(&mut self) -> Statement {
        if self.counters.is_empty() {
            return self.scalar();
        }
        let term = self.term(&[], 1);
        let number = self.name();
        self.scalars.push(number);
        let ty = self.ty.name();
        Statement { text: format!("let s{number}: {ty} = {};\n", term.text), ..define(number, term) }
    }

    fn whole_update(&mut self) -> Statement {
        if self.draw.chance(70) { self.assignment() } else { self.scatter() }
    }

    fn branch(&mut self) -> Statement {
        let indices = self.indices();
        let term = self.anchor(&indices, false);
        let total = self.sum(&indices, term);
        self.choice(total, Self::whole_update)
    }

    fn choice(&mut self, tested: Term, one: fn(&mut Self) -> Statement) -> Statement {
        let then = self.steps(one);
        let otherwise = self.draw.chance(40).then(|| self.steps(one));
        let rest = otherwise.as_ref().map(|it| format!("else {}", it.text)).unwrap_or_default();
        drawn(format!("if {} > {} {}{rest}", tested.text, self.literal(0).text, then.text), move |world| {
            let taken = if tested.number(world) > 0.0 { Some(&then) } else { otherwise.as_ref() };
            taken.into_iter().for_each(|statements| (statements.run)(world));
        })
    }

    /// A loop whose steps go over whole tensors.
    fn repetition(&mut self) -> Statement {
        self.is_repeated = true;
        let body = self.steps(Self::whole_update);
        self.is_repeated = false;
        drawn(format!("for _ in 0..2 {}", body.text), move |world| (0..2).for_each(|_| (body.run)(world)))
    }

    fn recurrence(&mut self) -> Statement {
        self.for_loop(|drawer| drawer.steps(Self::step))
    }

    fn for_loop(&mut self, body: impl FnOnce(&mut Self) -> Statement) -> Statement {
        let outer = self.counters.last().copied().filter(|_| self.draw.chance(40));
        let axis = outer.map_or_else(|| self.draw.below(2), |outer| outer.axis);
        let counter = self.index(axis);
        let end = outer.map_or_else(|| drawn(format!("t{axis}.len()"), move |world| world.size(counter)), whole);
        let start = self.draw.pick(&[0, 0, 0, 1]);
        let is_reversed = self.draw.chance(30);
        self.counters.push(counter);
        let body = body(self);
        self.counters.pop();
        let range =
            if is_reversed { format!("({start}..{}).rev()", end.text) } else { format!("{start}..{}", end.text) };
        drawn(format!("for {} in {range} {}", names(&[counter]), body.text), move |world| {
            let mut values = Vec::from_iter(start..(end.run)(world));
            if is_reversed {
                values.reverse();
            }
            for value in values {
                world.indices.insert(counter.number, value);
                (body.run)(world);
            }
        })
    }

    fn step(&mut self) -> Statement {
        let may_nest = self.counters.len() < 2;
        match self.draw.below(12) {
            0 | 1 if may_nest => self.for_loop(|drawer| block(vec![drawer.if_stored()])),
            2 if may_nest => self.recurrence(),
            3 => {
                let tested = self.term(&[], 0);
                let typed = Term { text: format!("({} as {})", tested.text, self.ty.name()), ..tested };
                self.choice(typed, Self::single)
            }
            4 | 5 => self.row(),
            6 => self.if_stored(),
            7 if self.draw.chance(40) => self.whole_update(),
            _ => self.single(),
        }
    }

    /// One or two of the loops' variables.
    fn some_counters(&mut self) -> Vec<Index> {
        let last = *self.counters.last().expect("it is in a loop");
        let other = self.draw.chance(if self.counters.len() > 1 { 80 } else { 25 }).then(|| self.counters[0]);
        let mut counters = Vec::from_iter(other.into_iter().chain([last]));
        if self.draw.chance(20) {
            counters.reverse();
        }
        counters
    }

    /// An assignment to one place of a dense target, which may read any.
    fn single(&mut self) -> Statement {
        let each = self
            .some_counters()
            .into_iter()
            .map(|index| if self.draw.chance(15) { self.computed(index) } else { (whole(index), index.axis) });
        let (subscripts, axes) = each.unzip();
        let target = self.target(axes, false);
        let term = self.term(&[], 2);
        closure(&[], target, subscripts, self.draw.pick(&[SET, ADD, SUBTRACT]), term)
    }

    /// A closure over one row of a target. A sparse one keeps its pattern.
    fn row(&mut self) -> Statement {
        let axis = self.draw.below(2);
        let index = self.index(axis);
        let mut indices = vec![self.draw.pick(&self.counters), index];
        if self.draw.chance(25) {
            indices.reverse();
        }
        let target =
            if self.draw.chance(50) { self.pinned_target(axes(&indices)) } else { self.target(axes(&indices), false) };
        let subscripts = Vec::from_iter(indices.iter().copied().map(whole));
        let term = self.without(target, |drawer| drawer.anchored(&[index], &[], 1));
        if self.tensors[target].is_dense() {
            return closure(&[index], target, subscripts, self.draw.pick(&[SET, ADD]), term);
        }
        let at = place(subscripts.clone());
        let text =
            format!("if t{target}.get({}).is_some() {{ {} }} else {{ {} }}", at.text, term.text, self.literal(0).text);
        let own = read(target, at);
        let masked = drawn(text, move |world| (own.run)(world).and(Some(term.number(world))));
        closure(&[index], target, subscripts, SUBTRACT, masked)
    }

    /// Steps that are taken only where a tensor has an entry, and that may then change it.
    fn if_stored(&mut self) -> Statement {
        let counters = self.some_counters();
        let is_own = self.draw.chance(40);
        let tensor = if is_own { self.pinned_target(axes(&counters)) } else { self.tensor_over(axes(&counters), true) };
        let subscripts = Vec::from_iter(counters.into_iter().map(whole));
        let at = place(subscripts.clone());
        let number = self.name();
        self.scalars.push(number);
        let mut statements = vec![self.single()];
        if is_own {
            let term = self.term(&[], 1);
            statements.insert(self.draw.below(2), closure(&[], tensor, subscripts, self.draw.pick(&[SET, ADD]), term));
        }
        self.scalars.pop();
        let body = block(statements);
        let text = format!("if let Some(s{number}) = t{tensor}.get({}) {}", at.text, body.text);
        let entry = read(tensor, at);
        drawn(text, move |world| {
            if let Some(value) = (entry.run)(world) {
                world.scalars.insert(number, value);
                (body.run)(world);
            }
        })
    }

    /// A target that no statement rebuilds, so that the oracle knows its pattern.
    fn pinned_target(&mut self, axes: Vec<Axis>) -> usize {
        let pinned = self.pinned.clone();
        if let Some(known) = self.existing(70, |number, it| pinned.contains(&number) && it.axes == axes) {
            return known;
        }
        let format = self.format(axes.len());
        let target = self.add(Role::Target, format, axes);
        self.pinned.push(target);
        target
    }
}

fn define(number: usize, term: Term) -> Statement {
    drawn(format!("let s{number} = {};\n", term.text), move |world| {
        let value = term.number(world);
        world.scalars.insert(number, value);
    })
}

/// An assignment for each value of the indices, all at once. An absent term leaves an absent entry so.
fn closure(indices: &[Index], target: usize, subscripts: Vec<Subscript>, update: Update, term: Term) -> Statement {
    let indices = indices.to_vec();
    let at = place(subscripts);
    let parameters = if indices.is_empty() { String::new() } else { format!("|{}| ", names(&indices)) };
    drawn(format!("{parameters}t{target}[{}] {} {};\n", at.text, update.symbol, term.text), move |world: &mut World| {
        for (_, (at, new)) in world.each(&indices, |world| ((at.run)(world), (term.run)(world))) {
            let old = world.get(target, &at);
            if old.is_some() || new.is_some() {
                world.set(target, at, (update.apply)(old.unwrap_or(0.0), new.unwrap_or(0.0)));
            }
        }
    })
}
