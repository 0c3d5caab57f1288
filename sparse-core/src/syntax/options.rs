//! Parses the options between the attribute's parentheses, as in `#[sparse_kernel(strict, extent(i = 3))]`.

use super::backward::Names;
use crate::diagnostic::{Result, error, helped, spelled};
use crate::kernel::{Backend, Options};
use proc_macro2::TokenStream;
use syn::parse::Parser as _;

/// The options that only the parser needs.
#[derive(Default)]
pub struct Settings {
    pub returns: Option<syn::Type>,
    /// Only the function that `gradient` writes has this.
    pub backward: Option<Names>,
    pub extents: Vec<(syn::Ident, syn::Expr)>,
}

const KNOWN: &str = "the options are `drop_zeros`, `allow_dense`, `strict`, `serial`, `llvm`, `explain`, \
                     `extent(i = ..)`, `gradient(back(a))`, `returns = Type` and `crate = path`";

pub fn parse(tokens: TokenStream, options: &mut Options) -> Result<Settings> {
    let mut settings = Settings::default();
    let mut seen = Vec::new();
    let mut is_llvm = false;
    let parser = syn::meta::parser(|meta| {
        let name = spelled(&meta.path);
        let misused = |example: &str| {
            error(&meta.path, format!("`{name}` is not written like this"), format!("write `{name}{example}`"))
        };
        if seen.contains(&name) && name != "extent" {
            return Err(error(&meta.path, format!("`{name}` is given twice"), "remove one"));
        }
        seen.push(name.clone());
        let flag = match name.as_str() {
            "drop_zeros" => &mut options.drop_zeros,
            "allow_dense" => &mut options.allow_dense,
            "strict" => &mut options.strict,
            "serial" => &mut options.serial,
            "llvm" => &mut is_llvm,
            "explain" => &mut options.explain,
            "crate" => {
                let path = meta.value().and_then(|value| value.parse());
                options.runtime = Some(path.map_err(|_| misused(" = path::to::sparse_runtime"))?);
                return Ok(());
            }
            "returns" => {
                let ty = meta.value().and_then(|value| value.parse());
                settings.returns = Some(ty.map_err(|_| misused(" = Csr<f64>"))?);
                return Ok(());
            }
            "gradient" => {
                let message = "`gradient` writes a second function, and a text gives only one";
                return Err(error(&meta.path, message, "use the attribute `#[sparse_kernel(llvm, gradient(..))]`"));
            }
            "backward" => {
                let names = settings.backward.insert(Names::default());
                return meta.parse_nested_meta(|side| {
                    let list = if side.path.is_ident("from") { &mut names.from } else { &mut names.to };
                    side.parse_nested_meta(|name| name.path.require_ident().map(|name| list.push(name.clone())))
                });
            }
            "extent" => {
                let each = meta.parse_nested_meta(|one| {
                    settings.extents.push((one.path.require_ident()?.clone(), one.value()?.parse()?));
                    Ok(())
                });
                each.map_err(|_| misused("(i = 3)"))?;
                let extents = &settings.extents;
                return match (0..extents.len()).find(|&k| extents[..k].iter().any(|earlier| earlier.0 == extents[k].0))
                {
                    Some(k) => {
                        Err(error(&extents[k].0, format!("`{}` is given two extents", extents[k].0), "remove one"))
                    }
                    None => Ok(()),
                };
            }
            _ => return Err(error(&meta.path, format!("unknown option `{name}`"), KNOWN)),
        };
        *flag = true;
        if meta.input.is_empty() || meta.input.peek(syn::Token![,]) { Ok(()) } else { Err(misused("")) }
    });
    parser.parse2(tokens).map_err(|fault| helped(fault, KNOWN))?;
    if is_llvm && options.backend == Backend::Rust {
        options.backend = Backend::Llvm;
    }
    Ok(settings)
}
