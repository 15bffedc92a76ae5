//! The names of what builds, tests and package managers make.

/// Separated by spaces. A `*` at the start stands for any text.
#[derive(Clone, Copy)]
pub struct Names(&'static str);

impl Names {
    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    pub fn contains(self, name: &str) -> bool {
        self.iter().any(|own| own.strip_prefix('*').map_or(own == name, |end| name.ends_with(end)))
    }
}

/// Nobody keeps work under these names.
pub const ALWAYS: Names = Names(
    "*.class *.egg-info *.o *.pyc *.pyo *.tsbuildinfo .DS_Store .angular \
    .coverage .dart_tool .eslintcache .hypothesis .mypy_cache .next .nox .nuxt .nyc_output \
    .parcel-cache .pytest_cache .ruff_cache .svelte-kit .tox .turbo .vite .zig-cache __pycache__ \
    bower_components htmlcov node_modules",
);

/// Output at the top of a package, but further down perhaps a module of that name.
pub const BESIDE_A_MANIFEST: Names = Names(".gradle .venv dist target");

/// As often source as output.
pub const IF_IGNORED: Names = Names(
    "*.a *.dylib *.so .build .cache .output DerivedData Pods _build _site \
    bin build cmake-build-debug cmake-build-release coverage coverage.out coverage.xml deps obj \
    out playwright-report storybook-static test-results vendor venv zig-out",
);

pub const MANIFESTS: Names = Names(
    "Cargo.toml build.gradle build.gradle.kts build.sbt go.mod package.json \
    pom.xml pyproject.toml setup.py .git",
);

/// Files that a tool leaves at the top of a directory that it owns.
pub const MARKERS: Names = Names("CACHEDIR.TAG CMakeCache.txt pyvenv.cfg");
