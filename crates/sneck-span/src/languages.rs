//! What each grammar calls a definition. Adding a language takes a row here and its grammar.

/// What a kind of node is to the outline.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NodeRole {
    /// Defines its `name`, and has a body with local names in it.
    Function,
    /// Defines its `name`: a type, class, module or macro.
    Type,
    /// Gives its members an owner, the `type`, and defines nothing.
    Extension,
    /// Defines this field, outside functions or if its value is a function.
    Value(&'static str),
    /// Defines this field only if its value is a function.
    Slot(&'static str),
    /// A function as a value. It defines its `name` if it has one.
    Closure,
    /// Belongs to the definition below it: a comment, attribute or decorator.
    Lead,
    Import,
    Reference,
}

pub(crate) struct Language {
    pub extensions: &'static [&'static str],
    pub grammar: fn() -> tree_sitter::Language,
    /// Kinds of node, separated by spaces.
    pub roles: &'static [(&'static str, NodeRole)],
}

const SCRIPT: &[(&str, NodeRole)] = &[
    (
        "function_declaration generator_function_declaration function_signature method_definition \
         abstract_method_signature",
        NodeRole::Function,
    ),
    (
        "class_declaration abstract_class_declaration interface_declaration enum_declaration \
         type_alias_declaration internal_module",
        NodeRole::Type,
    ),
    ("variable_declarator", NodeRole::Value("name")),
    ("public_field_definition", NodeRole::Slot("name")),
    ("assignment_expression", NodeRole::Slot("left")),
    ("pair", NodeRole::Slot("key")),
    ("arrow_function function_expression generator_function", NodeRole::Closure),
    ("comment decorator", NodeRole::Lead),
    ("import_statement", NodeRole::Import),
    (
        "identifier type_identifier property_identifier private_property_identifier \
         shorthand_property_identifier",
        NodeRole::Reference,
    ),
];

static LANGUAGES: [Language; 5] = [
    Language {
        extensions: &["rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        roles: &[
            ("function_item function_signature_item", NodeRole::Function),
            (
                "struct_item enum_item union_item type_item trait_item mod_item macro_definition",
                NodeRole::Type,
            ),
            ("impl_item", NodeRole::Extension),
            ("const_item static_item", NodeRole::Value("name")),
            ("line_comment block_comment attribute_item", NodeRole::Lead),
            ("use_declaration extern_crate_declaration", NodeRole::Import),
            ("identifier type_identifier field_identifier", NodeRole::Reference),
        ],
    },
    Language {
        extensions: &["go"],
        grammar: || tree_sitter_go::LANGUAGE.into(),
        roles: &[
            ("function_declaration method_declaration", NodeRole::Function),
            ("type_spec type_alias", NodeRole::Type),
            ("const_spec var_spec", NodeRole::Value("name")),
            ("func_literal", NodeRole::Closure),
            ("comment", NodeRole::Lead),
            ("import_declaration package_clause", NodeRole::Import),
            ("identifier type_identifier field_identifier", NodeRole::Reference),
        ],
    },
    Language {
        extensions: &["py", "pyi"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        roles: &[
            ("function_definition", NodeRole::Function),
            ("class_definition", NodeRole::Type),
            ("assignment", NodeRole::Value("left")),
            ("lambda", NodeRole::Closure),
            ("comment decorator", NodeRole::Lead),
            ("import_statement import_from_statement future_import_statement", NodeRole::Import),
            ("identifier", NodeRole::Reference),
        ],
    },
    Language {
        extensions: &["ts", "mts", "cts"],
        grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        roles: SCRIPT,
    },
    // JavaScript, with or without JSX, is TSX that has no types.
    Language {
        extensions: &["tsx", "js", "jsx", "mjs", "cjs"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        roles: SCRIPT,
    },
];

pub(crate) fn of(path: &str) -> Option<&'static Language> {
    let extension = path.rsplit_once('.')?.1.to_ascii_lowercase();
    LANGUAGES.iter().find(|language| language.extensions.contains(&extension.as_str()))
}
