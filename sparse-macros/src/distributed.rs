//! Expands a kernel with distributed tensors. Its steps become calls to the runtime's `Job`, and each piece's loops are
//! written as any kernel's are.
//!
//! What a rank holds of a tensor is in a local called `held`. A piece borrows its `source`s from those.

use crate::Emitter;
use crate::names::{code, local, operand};
use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use sparse_core::Compiled;
use sparse_core::distribution::{Combined, Distribution, Form, Input, Output, Piece, Prepared, Share, Size, Step};
use sparse_core::expr::{Constant, Op, Type};
use sparse_core::format::Container;
use sparse_core::ids::{ScalarId, TensorId};
use sparse_core::kernel::Returned;

struct Steps<'a> {
    /// For the kernel that the steps name their tensors and scalars in.
    whole: Emitter<'a>,
}

/// The code that gives the kernel's results or its error.
pub fn outcome(compiled: &Compiled, distribution: &Distribution) -> TokenStream {
    let entry = Emitter::on_host(compiled);
    let steps = Steps { whole: Emitter { kernel: &distribution.kernel, ..entry } };
    let runtime = entry.runtime();
    let name = &entry.kernel.name;
    let (distributed, plain): (Vec<_>, Vec<_>) = entry.kernel.parameters().partition(|(_, it)| it.is_distributed);

    let shapes = entry.kernel.parameters().map(|(id, tensor)| {
        let source = local("source", id);
        let operand = operand(id);
        let plain = (!tensor.is_distributed).then(|| entry.operand_of(id));
        let shape = if tensor.is_distributed { code!(#source.shape()) } else { code!(#operand.shape) };
        code!(#plain let #operand = __mpi::Shaped { shape: #shape };)
    });
    let arguments = distributed.iter().map(|&(id, _)| local("source", id));
    let plain_shapes = plain.iter().map(|&(id, _)| operand(id));
    let scalars = entry.kernel.given_scalars().map(|(id, _)| local("scalar", id));
    let measures = distribution.measures.iter().map(|&size| local("scalar", size));
    let checks = entry.loops_on_operands();

    let held = entry.kernel.parameters().map(|(id, tensor)| {
        let [held, source] = ["held", "source"].map(|role| local(role, id));
        match (tensor.is_distributed, tensor.is_target()) {
            (true, true) => code!(let mut #held = __job.target(#source)?;),
            (true, false) => code!(let #held = __job.operand(#source)?;),
            (false, _) => code!(let #held = #source;),
        }
    });
    let body = steps.all(&distribution.steps);
    let targets = distributed.iter().filter(|(_, tensor)| tensor.is_target()).map(|&(id, _)| local("held", id));
    let results =
        distribution.kernel.results.iter().zip(&distribution.rows).map(|(&result, rows)| match (result, rows) {
            (Returned::Tensor(tensor), &Some(rows)) => {
                let held = local("held", tensor);
                let split = split(rows);
                code!(__job.result(#split, #held))
            }
            (Returned::Tensor(tensor), None) => local("held", tensor).into_token_stream(),
            (Returned::Variable(variable), _) => local("scalar", variable).into_token_stream(),
        });
    let success = steps.whole.success(results);
    code! {
        use #runtime::mpi::support as __mpi;
        __rt::attempt(|| {
            #(#shapes)*
            let __job = __mpi::Job::start(#name, &[#(&*#arguments),*], &[#(&#plain_shapes.shape,)* #(&#scalars,)*])?;
            let (#(#measures,)*) = __job.repeat(|| { #checks })?;
            #(#held)*
            #body
            #(__job.restore(#targets)?;)*
            __job.confirm()?;
            #success
        })
    }
}

fn split(rows: ScalarId) -> TokenStream {
    let rows = local("scalar", rows);
    code!(&__job.split(#rows))
}

fn numbered(role: &str, number: usize) -> Ident {
    Ident::new(&format!("__{role}{number}"), Span::mixed_site())
}

impl Steps<'_> {
    fn all(&self, steps: &[Step]) -> TokenStream {
        steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&self, step: &Step) -> TokenStream {
        match *step {
            Step::Piece(ref piece) => self.piece(piece),
            Step::AllGather { source, into, rows } => {
                let [block, split] = [self.held(source), split(rows)];
                let into = local("held", into);
                code!(let #into = __job.all_gather(&#block, #split)?;)
            }
            Step::Transpose { source, into, rows } if !self.whole.kernel.tensors[source].format.is_sparse() => {
                let [block, split] = [self.view(source, false), split(rows)];
                let into = local("held", into);
                code!(let #into = __job.transpose_array(#block, #split)?;)
            }
            Step::Transpose { source, into, rows } => {
                let [levels, split] = [self.whole.levels(into), split(rows)];
                let transposed =
                    self.sent(source, |stored| code!(__job.transpose::<_, _, _, #levels>(#stored, #split)?));
                let into = local("held", into);
                code!(let #into = #transposed;)
            }
            Step::AllReduce(ref partials) => {
                let partials = partials.iter().map(|&tensor| local("held", tensor));
                code!(__job.all_reduce(&mut [#(&mut #partials),*])?;)
            }
            Step::Confirm => code!(__job.confirm()?;),
            Step::If { condition, ref then, ref otherwise } => {
                let condition = local("scalar", condition);
                let [then, otherwise] = [then, otherwise].map(|steps| self.all(steps));
                code!(if __job.branch(#condition)? { #then } else { #otherwise })
            }
        }
    }

    /// The place of what this rank holds of a tensor.
    fn held(&self, id: TensorId) -> TokenStream {
        let held = local("held", id);
        if self.whole.kernel.tensors[id].is_parameter() { code!((*#held)) } else { code!(#held) }
    }

    /// What `send` makes of a sparse tensor's entries, with its fill if it has one.
    fn sent(&self, id: TensorId, send: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
        let held = self.held(id);
        if self.whole.kernel.tensors[id].format.container != Container::Filled {
            return send(code!(&#held));
        }
        let runtime = self.whole.runtime();
        let stored = send(code!(#held.stored()));
        code!(#runtime::Filled::new(#stored, #held.fill()))
    }

    /// An `ndarray` view of a dense tensor.
    fn view(&self, id: TensorId, is_mutable: bool) -> TokenStream {
        let held = self.held(id);
        let runtime = self.whole.runtime();
        match (self.whole.kernel.tensors[id].format.container, is_mutable) {
            (Container::Vec | Container::Slice, false) => code!(#runtime::ndarray::ArrayView1::from(&#held[..])),
            (Container::Vec | Container::Slice, true) => code!(#runtime::ndarray::ArrayViewMut1::from(&mut #held[..])),
            (_, false) => code!(#held.view()),
            (_, true) => code!(#held.view_mut()),
        }
    }

    fn zero(&self, id: TensorId) -> TokenStream {
        let ty = self.whole.kernel.tensors[id].element;
        self.whole.constant(Constant::zero(ty), ty)
    }

    /// What combines with any value of the tensor to give that value.
    fn identity(&self, id: TensorId, op: Op) -> TokenStream {
        let zero = self.zero(id);
        let identity = match op {
            Op::Mul => code!(__rt::Scalar::cast_i64(1)),
            Op::And => code!(__rt::Scalar::op_not(#zero)),
            Op::Min => code!(__mpi::ignored_by(__rt::Scalar::op_highest())),
            Op::Max => code!(__mpi::ignored_by(__rt::Scalar::op_lowest())),
            _ => zero,
        };
        self.whole.typed(self.whole.kernel.tensors[id].element, &identity)
    }

    /// What it makes stays in scope after it, and what it only fetches does not.
    fn piece(&self, piece: &Piece) -> TokenStream {
        let halos = piece.halos.iter().enumerate().map(|(number, halo)| {
            let name = numbered("halo", number);
            let leaders = halo.leaders.iter().map(|&leader| self.held(leader));
            let columns = split(halo.columns);
            let need = match (halo.has_gaps, piece.overlaps) {
                (true, _) => code!(Gaps),
                (_, true) => code!(Overlap),
                _ => code!(Entries),
            };
            code!(let #name = __job.halo(&[#(&#leaders),*], #columns, __mpi::Need::#need)?;)
        });
        let prepared = piece.prepared.iter().map(|prepared| self.prepare(prepared));
        let fetched = piece.inputs.iter().map(|input| self.fetch(piece, input));
        let lists = Vec::from_iter(piece.outputs.iter().filter_map(|output| match *output {
            Output::Partial(list) => Some(local("held", list)),
            _ => None,
        }));
        let run = self.run(piece);
        let runs = if piece.overlaps { code!(for __run in __halo0.runs() { #run }) } else { run };
        let combined = piece.combined.iter().map(|combined| self.combine(combined));

        let is_partial = |tensor: TensorId| piece.combined.iter().any(|combined| combined.partial == tensor);
        let made = piece.outputs.iter().filter_map(|output| match *output {
            Output::Tensor(tensor) | Output::Renumbered(tensor, _) => Some(tensor),
            _ => None,
        });
        let made = made.chain(piece.prepared.iter().map(|prepared| prepared.tensor)).filter(|&it| !is_partial(it));
        let made = made.chain(piece.combined.iter().map(|combined| combined.into)).map(|tensor| local("held", tensor));
        let variables = piece.outputs.iter().filter_map(|output| match *output {
            Output::Variable(variable) => Some(local("scalar", variable)),
            _ => None,
        });
        let kept = Vec::from_iter(made.chain(variables));
        // Clippy objects to a block that ends in `()`.
        let kept = (!kept.is_empty()).then(|| code!((#(#kept,)*)));
        let binding = kept.as_ref().map(|kept| code!(let #kept =));
        code! {
            #(let mut #lists = ::std::vec::Vec::new();)*
            #binding {
                #(#halos)*
                #(#prepared)*
                #(#fetched)*
                #runs
                #(#combined)*
                #kept
            };
        }
    }

    fn prepare(&self, &Prepared { tensor, ref shape, op }: &Prepared) -> TokenStream {
        let sizes = shape.iter().map(|size| match *size {
            Size::Whole(size) => local("scalar", size).into_token_stream(),
            Size::Share(rows) => {
                let split = split(rows);
                code!((#split).local_rows().len())
            }
            Size::Halo(halo) => {
                let halo = numbered("halo", halo);
                code!(#halo.count())
            }
        });
        let shape = code!([#(#sizes),*]);
        let start = self.identity(tensor, op);
        let levels = self.whole.levels(tensor);
        let blank = match self.whole.kernel.tensors[tensor].format.container {
            Container::Array => code!(__job.filled(#shape, #start)?),
            Container::Vec => code!(__job.filled(#shape, #start)?.into_raw_vec_and_offset().0),
            _ => code!(__job.empty::<_, #levels>(#shape, #start)?),
        };
        let held = local("held", tensor);
        code!(let mut #held = #blank;)
    }

    /// Starts to get the rows of an input that a halo needs.
    fn fetch(&self, piece: &Piece, &Input { parameter, form }: &Input) -> TokenStream {
        let Form::Rows(tensor, halo) = form else { return TokenStream::new() };
        let halo = numbered("halo", halo);
        let fetched = local("fetched", parameter);
        if piece.compiled.kernel().tensors[parameter].format.container != Container::Array {
            let rows = self.sent(tensor, |stored| code!(__job.fetch(&#halo, #stored)?));
            return code!(let #fetched = #rows;);
        }
        let view = self.view(tensor, false);
        let get = if self.whole.kernel.tensors[tensor].is_distributed { code!(exchange) } else { code!(pick) };
        code!(let mut #fetched = __job.#get(&#halo, #view)?;)
    }

    /// Runs the piece's loops, for one `__run` of rows if it overlaps, and names what they give.
    fn run(&self, piece: &Piece) -> TokenStream {
        let shares = piece.shares.iter().map(|&Share { rows, first, count }| {
            let [first, count] = [first, count].map(|scalar| local("scalar", scalar));
            let split = split(rows);
            let within = piece.overlaps.then(|| code!(let __rows = __run.within(__rows);));
            code! {
                let __rows = (#split).local_rows();
                #within
                let #first = __rows.start;
                let #count = __rows.len();
            }
        });
        let emitter = Emitter::on_host(&piece.compiled);
        let sources = piece.inputs.iter().map(|input| self.source(piece, input));
        let memos = emitter.program.memoised.iter().map(|&call| emitter.memo(call));
        let loops = emitter.loops();
        let manner = if piece.shares.is_empty() { code!(repeat) } else { code!(compute) };

        let names = (0..piece.outputs.len()).map(|number| numbered("output", number));
        let outputs = piece.outputs.iter().zip(names.clone()).map(|(output, name)| match *output {
            Output::Variable(variable) => {
                let variable = local("scalar", variable);
                code!(let #variable = #name;)
            }
            Output::Partial(list) => {
                let list = local("held", list);
                code!(#list.push(#name);)
            }
            Output::Tensor(tensor) => {
                let held = local("held", tensor);
                code!(let #held = #name;)
            }
            Output::Renumbered(tensor, halo) => {
                let held = local("held", tensor);
                let model = self.held(piece.halos[halo].leaders[0]);
                let halo = numbered("halo", halo);
                code!(let #held = __job.compute(|| #halo.restored(#name, &#model))?;)
            }
        });
        code! {
            #(#shares)*
            let (#(#names,)*) = __job.#manner(|| { #(#sources)* #(#memos)* #loops })?;
            #(#outputs)*
        }
    }

    fn source(&self, piece: &Piece, &Input { parameter, form }: &Input) -> TokenStream {
        let emitter = Emitter::on_host(&piece.compiled);
        let own = &emitter.kernel.tensors[parameter];
        let is_array = own.format.container == Container::Array;
        let fetched = local("fetched", parameter);
        let run = |halo: &Ident| if piece.overlaps { code!(&__run) } else { code!(&#halo.whole()) };
        let value = match form {
            Form::Held(tensor) => {
                let is_cut = piece.overlaps && self.whole.kernel.tensors[tensor].is_distributed;
                let whole = if is_array { self.view(tensor, own.is_target()) } else { self.held(tensor) };
                match (is_cut, is_array) {
                    (true, true) => code!(__run.of_array(#whole)),
                    (true, false) => code!(__run.of_matrix(&#whole)),
                    (false, _) => whole,
                }
            }
            Form::Renumbered(tensor, halo) => {
                let halo = numbered("halo", halo);
                let [matrix, run] = [self.held(tensor), run(&halo)];
                code!(#halo.renumbered(&#matrix, #run))
            }
            Form::Rows(_, halo) if is_array => {
                let run = run(&numbered("halo", halo));
                code!(#fetched.rows(#run))
            }
            Form::Rows(..) => code!(#fetched),
            Form::Columns(halo) => {
                let halo = numbered("halo", halo);
                let run = run(&halo);
                code!(#halo.columns(#run)?)
            }
        };
        let source = local("source", parameter);
        let mutable = own.is_target().then(|| code!(mut));
        let ty = emitter.borrowed(parameter);
        code!(let #source: &#mutable #ty = &#mutable #value;)
    }

    fn combine(&self, &Combined { partial, into, rows, halo, op }: &Combined) -> TokenStream {
        let split = split(rows);
        let held = local("held", partial);
        let combined = match op {
            Some(op) => {
                let halo = halo.map(|halo| numbered("halo", halo));
                let halo =
                    halo.map_or(code!(::core::option::Option::None), |it| code!(::core::option::Option::Some(&#it)));
                let identity = self.identity(partial, op);
                let combine = Ident::new(&format!("op_{}", op.law().name), Span::mixed_site());
                code!(__job.reduce_scatter(&#held, #halo, #split, #identity, __rt::Scalar::#combine)?)
            }
            None => {
                let levels = self.whole.levels(into);
                code!(__job.stack::<_, _, #levels>(&#held, #split)?)
            }
        };
        let into = local("held", into);
        code!(let #into = #combined;)
    }
}

/// Whether any of its pieces has values of the type.
pub fn uses(distribution: &Distribution, ty: Type) -> bool {
    distribution.pieces().into_iter().any(|piece| Emitter::on_host(&piece.compiled).is_used(ty))
}
