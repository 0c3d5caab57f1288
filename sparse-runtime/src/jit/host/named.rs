//! What a kernel's text names: its arguments, the tensors that it has finished, and its results. Those stay untyped,
//! each as a [`Made`], until the call returns.

use super::{Fields, Format, Loaded};
use crate::buffer::{Buffer, Buffered, from_bytes};
use crate::jit::Argument;
use crate::support::builder::UntypedBuilder;
use crate::support::{Array, Outcome};
use crate::tensor::findings::diagonal_of;
use crate::tensor::{Findings, Layout, MAX_RANK, Pattern, Storage};
use sparse_core::ids::TensorId;
use sparse_core::llvm::abi::Word;
use sparse_core::text::MOST_RESULTS;
use std::sync::Arc;

/// A tensor's pattern, owned or borrowed, and its number of entries.
#[derive(Clone, Copy)]
pub(crate) struct CountedPattern<P = Arc<Pattern>> {
    pub pattern: P,
    pub count: usize,
}

/// A finished tensor or a scalar, without its types.
#[derive(Default)]
pub struct Made {
    pub(crate) shape: [usize; MAX_RANK],
    values: Option<Buffer>,
    pub(crate) pattern: Option<CountedPattern>,
    /// A scalar, or a fill.
    word: Word,
}

impl Made {
    /// The storage is finished.
    fn stored(layout: Layout, mut storage: Storage) -> Self {
        let count = storage.count(&layout);
        let values = Some(storage.values.take());
        let pattern = Some(CountedPattern { pattern: storage.into_pattern(), count });
        Self { shape: layout.shape, values, pattern, word: Word::default() }
    }

    pub(crate) fn scalar_or_fill<T: Buffered>(&self) -> T {
        from_bytes(&bytemuck::bytes_of(&self.word)[..size_of::<T>()])
    }

    pub(crate) fn into_values<T: Buffered>(self) -> Vec<T> {
        let values = self.values.expect("a tensor has values");
        // A pattern is built of `bool`s.
        if size_of::<T>() == 0 { values.into_units() } else { values }.into_vec()
    }
}

/// What a tensor is finished from.
pub(super) enum Contents {
    Built(UntypedBuilder),
    /// The entries that a target gains or changes.
    Patch(UntypedBuilder),
    /// Values in the pattern of `model`, or else of a format that has no sparse level.
    Written {
        shape: [usize; MAX_RANK],
        values: Buffer,
        model: Option<TensorId>,
    },
}

pub(super) struct Named<'n, 'a> {
    loaded: &'n Loaded,
    pub arguments: &'n mut [Argument<'a>],
    finished: Vec<(TensorId, Made)>,
    /// The results that are scalars, in order.
    pub scalars: [Word; MOST_RESULTS],
}

impl<'n, 'a> Named<'n, 'a> {
    pub fn new(loaded: &'n Loaded, arguments: &'n mut [Argument<'a>]) -> Self {
        Self { loaded, arguments, finished: Vec::new(), scalars: Default::default() }
    }

    fn place(&self, tensor: TensorId) -> Option<usize> {
        self.loaded.interface.tensors[tensor].place
    }

    fn made(&self, tensor: TensorId) -> &Made {
        &self.finished.iter().find(|made| made.0 == tensor).expect("it has been finished").1
    }

    /// `None` if it has not been finished.
    pub fn take(&mut self, tensor: TensorId) -> Option<Made> {
        let place = self.finished.iter().position(|made| made.0 == tensor)?;
        Some(self.finished.swap_remove(place).1)
    }

    /// The kernel has returned.
    pub fn results(&mut self) -> impl Iterator<Item = Made> {
        let mut scalars = self.scalars.into_iter();
        self.loaded.interface.results.iter().map_while(move |&(_, tensor)| match tensor {
            Some(tensor) => self.take(tensor),
            None => scalars.next().map(|word| Made { word, ..Made::default() }),
        })
    }

    /// `None` for an array or a view.
    fn pattern(&self, tensor: TensorId) -> Option<CountedPattern<&Arc<Pattern>>> {
        let Some(place) = self.place(tensor) else {
            let CountedPattern { pattern, count } = self.made(tensor).pattern.as_ref()?;
            return Some(CountedPattern { pattern, count: *count });
        };
        let Argument { pattern, target, .. } = &self.arguments[place];
        target.as_ref().map(|target| CountedPattern { pattern: target.pattern(), count: target.count() }).or(*pattern)
    }

    pub fn findings(&self, tensor: TensorId) -> &Findings {
        &self.pattern(tensor).expect("it is a `Tensor`").pattern[0].findings
    }

    pub fn is_stencil(&self, tensor: TensorId) -> bool {
        self.pattern(tensor).is_some_and(|counted| crate::tensor::findings::is_stencil_pattern(counted.pattern))
    }

    /// Where the values on the diagonal of a matrix with this shape are. It lasts until the pattern changes.
    pub fn diagonal(&self, tensor: TensorId, shape: &[usize]) -> Outcome<&[usize]> {
        let Some(CountedPattern { pattern, .. }) = self.pattern(tensor) else { return Ok(&[]) };
        // SAFETY: the layout ends with this call.
        diagonal_of(&unsafe { self.loaded.formats[tensor].layout(shape) }, pattern)
    }

    /// # Safety
    /// `answer` has room for the tensor's fields, and they are not read after the call of the kernel.
    pub unsafe fn describe(&mut self, tensor: TensorId, answer: *mut u8) {
        let format = &self.loaded.formats[tensor];
        let fields = Fields::new(answer, format.rank());
        // SAFETY: as the caller promises, and the format outlasts the call. An argument that is a tensor holds its fields.
        unsafe {
            let Some(place) = self.place(tensor) else {
                let Made { shape, values, pattern, word } = self.made(tensor);
                let (values, pattern) = values.as_ref().zip(pattern.as_ref()).expect("a tensor has both");
                fields.write_tensor(&format.layout(shape), format.order(), &pattern.pattern, Array::in_buffer(values));
                return fields.write_fill(*word);
            };
            let argument = &mut self.arguments[place];
            match &mut argument.target {
                // A statement may have given it other buffers.
                Some(target) => {
                    let values = target.values();
                    fields.write_tensor(&target.layout(), format.order(), target.pattern(), values);
                }
                None => fields.copy_from(Fields::new(argument.address().cast_mut(), format.rank())),
            }
        }
    }

    /// Gives a target its new entries, or keeps any other tensor.
    ///
    /// # Safety
    /// The contents are those of a whole tensor of this one's format, and for a target of its shape.
    pub unsafe fn finish(&mut self, tensor: TensorId, contents: Contents, fill: Word) -> Outcome {
        let format = &self.loaded.formats[tensor];
        // SAFETY: no layout outlasts this call.
        let layout = |shape: &[usize]| unsafe { format.layout(shape) };
        let made = match (contents, self.place(tensor)) {
            (Contents::Built(builder), Some(place)) => {
                let target = self.arguments[place].target.as_deref_mut().expect("only a `Tensor` is rebuilt");
                // SAFETY: as the caller promises.
                return unsafe { builder.replace(target) };
            }
            (Contents::Patch(builder), place) => {
                let target = place.and_then(|place| self.arguments[place].target.as_deref_mut());
                return builder.insert_into(target.expect("only a `Tensor` target is patched"));
            }
            (Contents::Built(mut builder), None) => {
                let layout = layout(&builder.layout.shape);
                builder.finish(&layout, format.index_item())?;
                Made::stored(layout, builder.storage)
            }
            (Contents::Written { shape, values, model: None }, _) => Made::stored(
                layout(&shape),
                Storage { values, ..Storage::new(format.element_item(), format.index_item()) },
            ),
            (Contents::Written { shape, values, model: Some(model) }, _) => {
                Made { shape, values: Some(values), pattern: Some(self.shared(model, format)), word: fill }
            }
        };
        self.take(tensor);
        self.finished.push((tensor, Made { word: fill, ..made }));
        Ok(())
    }

    /// The pattern of `model`, for a tensor of this format.
    fn shared(&self, model: TensorId, format: &Format) -> CountedPattern {
        assert_eq!(self.loaded.formats[model].index, format.index, "tensors that share a pattern have one index type");
        let CountedPattern { pattern, count } = self.pattern(model).expect("a model is a `Tensor`");
        CountedPattern { pattern: Arc::clone(pattern), count }
    }
}
