//! Reads a crate's source for the tests in `layout`: which file uses which, and what lacks a comment.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, ImplItem, Item, TraitItem, UseTree, Visibility};

/// A path such as `crate::model::Listing`, as its segments.
type Segments = Vec<String>;
/// For each file, the files that it imports from, each with one imported name.
type Imports<'a> = BTreeMap<&'a str, BTreeMap<&'a str, String>>;

/// How many re-exports and globs a name is followed through. Globs may refer to each other.
const MAX_HOPS: usize = 8;

#[derive(Default)]
struct Module {
    file: String,
    parent: Option<usize>,
    children: BTreeMap<String, usize>,
    defined: BTreeSet<String>,
    imported: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// Every path in its code and in its private `use` lines.
    mentioned: BTreeSet<Segments>,
}

/// What a path refers to. A module is known by its place in `SourceTree::modules`.
enum Target {
    Module(usize),
    Item { module: usize, name: String },
}

/// The modules of a library crate.
#[derive(Default)]
pub struct SourceTree {
    root: PathBuf,
    modules: Vec<Module>,
    /// Each `pub` type, function and constant that has no doc comment, as `file: name`.
    pub undocumented: Vec<String>,
}

impl SourceTree {
    /// Reads `lib.rs` in `root`, and every module that it leads to.
    pub fn read(root: &Path) -> Self {
        let mut tree = Self { root: root.to_owned(), ..Self::default() };
        tree.read_file("lib.rs".to_owned(), "", None);
        tree
    }

    fn read_file(&mut self, file: String, folder: &str, parent: Option<usize>) -> usize {
        let text = std::fs::read_to_string(self.root.join(&file)).expect(&file);
        let items = syn::parse_file(&text).expect(&file).items;
        self.add_module(file, folder, parent, &items)
    }

    fn add_module(
        &mut self,
        file: String,
        folder: &str,
        parent: Option<usize>,
        items: &[Item],
    ) -> usize {
        let id = self.modules.len();
        self.modules.push(Module { file: file.clone(), parent, ..Module::default() });
        for item in items {
            if let Item::Mod(child) = item {
                let path = format!("{folder}{}", child.ident);
                let folder = format!("{path}/");
                let child_id = match &child.content {
                    Some((_, items)) => self.add_module(file.clone(), &folder, Some(id), items),
                    None if self.root.join(format!("{path}.rs")).exists() => {
                        self.read_file(format!("{path}.rs"), &folder, Some(id))
                    }
                    None => self.read_file(format!("{path}/mod.rs"), &folder, Some(id)),
                };
                self.modules[id].children.insert(child.ident.to_string(), child_id);
                continue;
            }
            self.modules[id].visit_item(item);
            let own = declaration(item);
            self.modules[id].defined.extend(own.map(|(name, ..)| name.to_string()));
            for (name, visibility, attributes) in own.into_iter().chain(members(item)) {
                let documented = attributes.iter().any(|it| it.path().is_ident("doc"));
                if matches!(visibility, Visibility::Public(_)) && !documented {
                    self.undocumented.push(format!("{file}: {name}"));
                }
            }
        }
        id
    }

    /// Follows a path as written in a module to its definition. Other crates' names give `None`.
    fn resolve(&self, mut module: usize, path: &[String], hops: usize) -> Option<Target> {
        for (at, name) in path.iter().enumerate() {
            module = match name.as_str() {
                "crate" => 0,
                "self" => module,
                "super" => self.modules[module].parent?,
                _ => match self.look_up(module, name, at + 1 == path.len(), hops) {
                    Some(Target::Module(next)) => next,
                    // The module has it, but not in plain sight, so a macro defines it.
                    None if at > 0 && !self.modules[module].imported.contains_key(name) => {
                        return Some(Target::Item { module, name: name.clone() });
                    }
                    other => return other,
                },
            };
        }
        Some(Target::Module(module))
    }

    fn look_up(&self, id: usize, name: &str, is_last: bool, hops: usize) -> Option<Target> {
        let (module, hops) = (&self.modules[id], hops.checked_sub(1)?);
        let child = module.children.get(name).map(|&child| Target::Module(child));
        // A function may share its module's name, and only a path's last segment can mean it.
        if child.is_some() && !is_last {
            return child;
        }
        if module.defined.contains(name) {
            return Some(Target::Item { module: id, name: name.to_owned() });
        }
        if let Some(path) = module.imported.get(name) {
            return self.resolve(id, path, hops);
        }
        child.or_else(|| {
            module.globs.iter().find_map(|glob| match self.resolve(id, glob, hops)? {
                Target::Module(source) => self.look_up(source, name, is_last, hops),
                Target::Item { .. } => None,
            })
        })
    }

    fn imports(&self) -> Imports<'_> {
        let mut imports = Imports::new();
        for (id, user) in self.modules.iter().enumerate() {
            for path in &user.mentioned {
                if let Some(Target::Item { module, name }) = self.resolve(id, path, MAX_HOPS)
                    && self.modules[module].file != user.file
                {
                    let sources = imports.entry(&user.file).or_default();
                    sources.entry(&self.modules[module].file).or_insert(name);
                }
            }
        }
        imports
    }

    /// Describes the shortest import cycle through each file that is on one.
    pub fn cycles(&self) -> Vec<String> {
        let imports = self.imports();
        let describe = |mut cycle: Vec<&str>| {
            let first = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap();
            cycle.rotate_left(first);
            let next = cycle.iter().cycle().skip(1);
            let steps = cycle.iter().zip(next);
            let steps = steps.map(|(from, to)| format!("{from} -({})-> ", imports[from][to]));
            steps.collect::<String>() + cycle[0]
        };
        let cycles = imports.keys().filter_map(|file| shortest_cycle(&imports, file));
        cycles.map(describe).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

fn shortest_cycle<'a>(imports: &Imports<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for &next in imports.get(route.last()?).into_iter().flat_map(BTreeMap::keys) {
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                routes.push_back([&route[..], &[next]].concat());
            }
        }
    }
    None
}

type Declaration<'a> = (&'a Ident, &'a Visibility, &'a Vec<Attribute>);

fn declaration(item: &Item) -> Option<Declaration<'_>> {
    Some(match item {
        Item::Const(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs),
        Item::Static(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Struct(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Type(it) => (&it.ident, &it.vis, &it.attrs),
        _ => return None,
    })
}

/// The functions and constants of an `impl` block or a trait.
fn members(item: &Item) -> Vec<Declaration<'_>> {
    match item {
        Item::Impl(block) => Vec::from_iter(block.items.iter().filter_map(|member| match member {
            ImplItem::Const(it) => Some((&it.ident, &it.vis, &it.attrs)),
            ImplItem::Fn(it) => Some((&it.sig.ident, &it.vis, &it.attrs)),
            _ => None,
        })),
        Item::Trait(block) => {
            Vec::from_iter(block.items.iter().filter_map(|member| match member {
                TraitItem::Const(it) => Some((&it.ident, &block.vis, &it.attrs)),
                TraitItem::Fn(it) => Some((&it.sig.ident, &block.vis, &it.attrs)),
                _ => None,
            }))
        }
        _ => Vec::new(),
    }
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, mut path: Segments, is_re_export: bool) {
        let (ident, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(&step.tree, path, is_re_export);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(tree, path.clone(), is_re_export);
                }
                return;
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        let name = if ident == "self" { path.last().unwrap().clone() } else { ident.to_string() };
        path.push(ident.to_string());
        if !is_re_export {
            self.mentioned.insert(path.clone());
        }
        self.imported.insert(alias.unwrap_or(name), path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, Vec::new(), !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentioned.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// Finds the paths in the arguments of macros and attributes, which `syn` leaves unparsed.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let (mut path, mut continues, mut after_dot) = (Vec::new(), false, false);
        for token in tokens.clone() {
            match &token {
                TokenTree::Ident(name) if !after_dot => {
                    if !std::mem::take(&mut continues) {
                        self.mentioned.insert(std::mem::take(&mut path));
                    }
                    path.push(name.to_string());
                }
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    continues |= mark.spacing() == Spacing::Joint;
                }
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                _ => continues = false,
            }
            after_dot = matches!(token, TokenTree::Punct(mark) if mark.as_char() == '.');
        }
        self.mentioned.insert(path);
    }
}
