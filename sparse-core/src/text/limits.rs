//! Keeps untrusted text from overflowing the compiler's stack. Text past a limit is refused, and any other is compiled
//! on a thread with stack enough for it.

use crate::Error;
use crate::diagnostic::{self, error};
use proc_macro2::{TokenStream, TokenTree};

const MOST_BYTES: usize = 1 << 16;
const MOST_TOKENS: usize = 1 << 12;
const DEEPEST: usize = 64;
const MOST_PARAMETERS: usize = 32;
/// Parsing recurses for each operator of a chain such as `- - - x`, so for nearly every token. Only
/// the pages that it touches are ever backed by memory.
const STACK: usize = MOST_TOKENS << 16;

/// Runs `work` if the text is within the limits.
///
/// The thread also takes with it the copy of the text that `proc_macro2` keeps for line numbers.
pub fn guarded<R: Send>(text: &str, work: impl FnOnce() -> Result<R, Error> + Send) -> Result<R, Error> {
    if text.len() > MOST_BYTES {
        return Err(Error::whole(format!("this text has {} bytes, and the limit is {MOST_BYTES}", text.len())));
    }
    let checked = || check_tokens(text).map_err(Error::at).and_then(|()| work());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("sparse compiler".to_owned())
            .stack_size(STACK)
            .spawn_scoped(scope, checked);
        let thread = thread.map_err(|error| Error::whole(format!("the compiler cannot start its thread: {error}")))?;
        thread
            .join()
            .unwrap_or_else(|_| Err(Error::whole("the compiler made a mistake; please report this kernel".to_owned())))
    })
}

fn check_tokens(text: &str) -> diagnostic::Result<()> {
    let tokens = text.parse::<TokenStream>().map_err(|fault| {
        error(diagnostic::at(fault.span()), "this is not Rust", "close every bracket, string and comment")
    })?;
    let mut open = vec![tokens.into_iter()];
    let mut count = 0;
    while let Some(innermost) = open.last_mut() {
        let Some(token) = innermost.next() else {
            open.pop();
            continue;
        };
        count += 1;
        if count > MOST_TOKENS {
            return Err(error(
                token,
                format!("this text is past the limit of {MOST_TOKENS} tokens"),
                "split the kernel in two",
            ));
        }
        if let TokenTree::Group(group) = &token {
            if open.len() > DEEPEST {
                return Err(error(
                    token,
                    format!("brackets nest past the limit of {DEEPEST} here"),
                    "name a part with `let`",
                ));
            }
            open.push(group.stream().into_iter());
        }
    }
    Ok(())
}

pub fn check_parameters(signature: &syn::Signature) -> diagnostic::Result<()> {
    signature.inputs.iter().nth(MOST_PARAMETERS).map_or(Ok(()), |extra| {
        Err(error(extra, format!("this parameter is past the limit of {MOST_PARAMETERS}"), "split the kernel in two"))
    })
}
