//! Draws kernels that lean on the front end: shadowed names, statements before the closure, annotations and macros.
//!
//! Each is plain Rust as well, given functions for its reductions. So the oracle is rustc itself, running the same text
//! on dense arrays. All arithmetic is on whole numbers that stay far inside `i64`, so the two must agree exactly.

use crate::draw::Draw;

/// Few enough that they often shadow each other.
const NAMES: [&str; 5] = ["s", "t", "u", "i", "k"];

/// Each changes its value if an operator beside it takes it apart.
const FRAGMENTS: [&str; 6] =
    ["1_i64 + 2", "7_i64 - 3 * 2", "6_i64 >> 1", "5_i64 & 6", "-4_i64", "if true { 2_i64 } else { 3 }"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Index,
    /// A number that plain Rust can see.
    Plain,
    /// A number that the loops compute.
    Computed,
}

struct Writer {
    draw: Draw,
    /// Later names shadow earlier ones.
    scope: Vec<(&'static str, Kind)>,
    /// Whether the text is in a macro, and so can use its fragments.
    is_in_macro: bool,
    reductions: usize,
    /// A call borrows the variables that it uses until the loops have run, so they can no longer be assigned to.
    has_called: bool,
}

/// A pair of functions with one body: the kernel, and the plain Rust.
pub fn pair(seed: u64) -> String {
    let mut draw = Draw(seed);
    let is_in_macro = draw.chance(50);
    let mut writer = Writer {
        draw,
        scope: vec![("s", Kind::Plain), ("t", Kind::Plain)],
        is_in_macro,
        reductions: 0,
        has_called: false,
    };
    let opening = String::from_iter((0..writer.draw.below(6)).map(|_| writer.statement()));
    let closure = writer.closure(3);
    let index = closure.trim_start_matches('|').trim_start_matches("r#").chars().next().unwrap();
    let parameters = "a: &Array2<i64>, x: &[i64], s: i64, mut t: i64, n: usize";
    let functions = format!(
        "#[sparse_kernel(extent({index} = n))]
        fn kernel({parameters}) -> Vec<i64> {{\n{opening}{closure}\n}}
        fn plain({parameters}) -> Vec<i64> {{ (0..SIZE).map({{\n{opening}move {closure}\n}}).collect() }}"
    );
    let [first, second] = [(); 2].map(|()| writer.draw.pick(&FRAGMENTS));
    let functions = match is_in_macro {
        true => format!(
            "macro_rules! both {{ ($first:expr, $second:expr, $ty:ty) => {{ {functions} }} }}\nboth!({first}, {second}, i64);"
        ),
        false => functions,
    };
    format!("{{\n{functions}\nPair {{ seed: {seed}, kernel, plain }}\n}}")
}

impl Writer {
    fn statement(&mut self) -> String {
        let name = self.draw.pick(&NAMES[..3]);
        let (text, kind) = match self.draw.below(100) {
            ..45 => (self.reduction(2), Kind::Computed),
            45..55 if !self.has_called && self.visible(Kind::Plain).contains(&"t") => {
                return format!("t += {};\n", self.plain());
            }
            55..65 => return "let n = n + 1;\n".to_owned(),
            _ => (self.plain(), Kind::Plain),
        };
        self.scope.push((name, kind));
        format!("let mut {}{} = {text};\n", self.spelled(name), self.annotation())
    }

    /// A number that needs nothing from the kernel.
    fn plain(&mut self) -> String {
        let names = self.visible(Kind::Plain);
        let name = if names.is_empty() { "2_i64" } else { self.draw.pick(&names) };
        let factor = self.constant();
        let text = self.draw.pick(&["FACTOR * NAME + 1", "NAME - FACTOR", "FACTOR.abs() + NAME", "NAME + n as i64"]);
        format!("({}) % 101", text.replace("FACTOR", &factor).replace("NAME", name))
    }

    fn constant(&mut self) -> String {
        match self.is_in_macro && self.draw.chance(70) {
            true => self.draw.pick(&["$first", "$second"]).to_owned(),
            false => format!("{}_i64", 1 + self.draw.below(5)),
        }
    }

    fn ty(&mut self) -> &'static str {
        self.draw.pick(if self.is_in_macro { &["i64", "$ty", "Whole"] } else { &["i64", "i64", "Whole"] })
    }

    fn annotation(&mut self) -> String {
        if self.draw.chance(40) { format!(": {}", self.ty()) } else { String::new() }
    }

    fn spelled(&mut self, name: &str) -> String {
        if self.draw.chance(5) { format!("r#{name}") } else { name.to_owned() }
    }

    fn visible(&self, kind: Kind) -> Vec<&'static str> {
        let latest = |name: &str| self.scope.iter().rfind(|(bound, _)| *bound == name).map(|&(_, kind)| kind);
        NAMES.into_iter().filter(|name| latest(name) == Some(kind)).collect()
    }

    /// Binds a name, and writes a term that may use it.
    fn binding(&mut self, name: &'static str, kind: Kind, depth: usize) -> String {
        self.scope.push((name, kind));
        let term = self.term(depth);
        self.scope.pop();
        term
    }

    /// Every closure reads `x` at its index, which gives that its range.
    fn closure(&mut self, depth: usize) -> String {
        let index = self.draw.pick(&NAMES[1..]);
        let body = format!("x[{index}] * {} + {}", self.constant(), self.binding(index, Kind::Index, depth));
        let parameter = format!("{}{}", self.spelled(index), self.draw.pick(&["", "", ": usize", ": _"]));
        match self.draw.chance(30) {
            true => format!("|{parameter}| -> {} {{ {body} }}", self.ty()),
            false => format!("|{parameter}| {body}"),
        }
    }

    fn reduction(&mut self, depth: usize) -> String {
        self.reductions += 1;
        format!("({}({}) % 101)", self.draw.pick(&["sum", "sum", "max"]), self.closure(depth))
    }

    fn term(&mut self, depth: usize) -> String {
        let Some(less) = depth.checked_sub(1) else { return self.leaf() };
        let name = self.draw.pick(&NAMES);
        match self.draw.below(100) {
            ..15 if self.reductions < 5 => self.reduction(less),
            ..35 => {
                let value = self.term(less);
                let body = self.binding(name, Kind::Computed, less);
                format!("({{ let {}{} = {value}; {body} }})", self.spelled(name), self.annotation())
            }
            35..45 => {
                let subject = format!("({} > 0).then_some({})", self.term(less), self.term(less));
                let body = self.binding(name, Kind::Computed, less);
                match self.draw.chance(50) {
                    true => format!("{subject}.map_or({}, |{name}{}| {body})", self.leaf(), self.annotation()),
                    false => format!("(match {subject} {{ Some({name}) => {body}, None => {} }})", self.leaf()),
                }
            }
            45..60 => self.typed_by_annotation(name),
            60..70 => {
                self.has_called = true;
                format!("(offset({} * {}) + {})", self.constant(), self.plain(), self.term(less))
            }
            _ => format!("(({} {} {}) % 101)", self.term(less), self.draw.pick(&["+", "-", "*"]), self.term(less)),
        }
    }

    /// A square that overflows the `i32` that it would be, if its one annotation were dropped.
    fn typed_by_annotation(&mut self, name: &str) -> String {
        let test = format!("{} > 0", self.leaf());
        let large = format!("if {test} {{ 100_000 }} else {{ 200_000 }}");
        let ty = self.ty();
        let square = match self.draw.below(5) {
            0 => format!("{{ let ({name}, _): ({ty}, bool) = ({large}, true); {name} * {name} }}"),
            1 => format!("{{ let {name}: Option<{ty}> = Some({large}); {name}.map_or(0, |v| v * v) }}"),
            2 => format!("Some({large}).map_or(0, |{name}| -> {ty} {{ {name} * {name} }})"),
            3 => format!("Some({large}).filter(|{name}: &{ty}| *{name} > 0).map_or(0, |v| v * v)"),
            _ => format!("Some::<{ty}>({large}).map_or(0, |{name}| {name} * {name})"),
        };
        format!("(({square}) as f64 as i64 % 101)")
    }

    fn leaf(&mut self) -> String {
        let indices = self.visible(Kind::Index);
        let numbers = [self.visible(Kind::Plain), self.visible(Kind::Computed)].concat();
        match self.draw.below(100) {
            ..55 if !numbers.is_empty() => {
                let name = self.draw.pick(&numbers);
                self.spelled(name)
            }
            ..75 if !indices.is_empty() => format!("a[[{}, {}]]", self.draw.pick(&indices), self.draw.pick(&indices)),
            ..85 if !indices.is_empty() => format!("({} as i64)", self.draw.pick(&indices)),
            ..90 => "(n as i64)".to_owned(),
            _ => self.constant(),
        }
    }
}
