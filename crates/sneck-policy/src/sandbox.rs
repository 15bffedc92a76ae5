//! What the policy says to sandboxes.

use std::path::Path;

use sneck_core::text::matches;
use sneck_core::{
    AbsPath, Allowances, Effect, EffectKind, Egress, PathPattern, PathRule, PathTarget,
    Surroundings, Tag, Verdict,
};

use crate::matcher::Matcher;
use crate::pattern::{PathMatch, PathSet, RuleSide, escaped, lower};
use crate::prepared::effect_path;
use crate::protect::POLICY_FILES;
use crate::{Layer, Policy, ProjectRules};

impl Policy {
    /// What `sandbox` allows this server or program in every layer that names it, if any does.
    pub fn sandbox(&self, name: &str) -> Option<Allowances> {
        let name = lower(name);
        let own = |layer: &Layer| {
            let entries = layer.sandboxes.iter().filter(|(pattern, _)| pattern.matches(&name));
            entries.map(|(_, allowances)| allowances.clone()).reduce(|mut all, more| {
                all.extend(more);
                all
            })
        };
        self.layers.iter().filter_map(own).reduce(|one, other| in_both(&one, &other))
    }

    /// The rules that deny or ask about any read or write of their paths by this agent's server
    /// or program. An exception that depends on the action cannot hold for a process.
    pub fn path_rules(
        &self,
        project: &[ProjectRules],
        agent: &str,
        name: &str,
        surroundings: &Surroundings,
    ) -> Vec<PathRule> {
        let (agent, name) = (lower(agent), lower(name));
        let layers = self.layers_with(project).filter(|layer| layer.is_enforced());
        let rules = layers.flat_map(|layer| &layer.rules.rules);
        let closed = |kind| PathRule {
            name: POLICY_FILES.into(),
            denies: true,
            kind,
            paths: self.protected.iter().map(|file| folder(file)).collect(),
            except: Vec::new(),
        };
        let kinds =
            self.has_secrets().then_some(EffectKind::Read).into_iter().chain([EffectKind::Write]);
        let mut found = Vec::from_iter(kinds.filter(|_| !self.protected.is_empty()).map(closed));
        for rule in rules.filter(|rule| rule.verdict >= Verdict::Ask) {
            let Some(paths) = rule.matcher.paths.as_ref().filter(|it| it.reach != PathMatch::Whole)
            else {
                continue;
            };
            for kind in [EffectKind::Read, EffectKind::Write] {
                let holds = |matcher: &&Matcher| {
                    matcher.looks_at_no_call()
                        && matcher.names(&agent, &name, "*")
                        && (matcher.effects.is_empty() || matcher.effects.contains(&kind))
                };
                if holds(&&rule.matcher) && rule.matcher.tool_tags.is_empty() {
                    let exceptions = rule.matcher.unless.iter().filter(holds);
                    found.push(PathRule {
                        name: rule.name.clone(),
                        // An allowance would be a lasting yes.
                        denies: rule.verdict == Verdict::Deny || !rule.is_grantable,
                        kind,
                        paths: paths.written.clone(),
                        except: exceptions.flat_map(|it| excepted(it, surroundings)).collect(),
                    });
                }
            }
        }
        found.retain(|rule| !rule.except.contains(&folder("/")));
        found
    }
}

fn in_both(one: &Allowances, other: &Allowances) -> Allowances {
    fn shared<T: Clone>(one: &[T], other: &[T], covers: impl Fn(&T, &T) -> bool) -> Vec<T> {
        let covered = |narrow: &[T], wide: &[T]| {
            Vec::from_iter(narrow.iter().filter(|it| wide.iter().any(|by| covers(by, it))).cloned())
        };
        [covered(one, other), covered(other, one)].concat()
    }
    let holds = |folder: &String, path: &String| {
        folder == path || (Path::new(path).starts_with(folder) && !path.contains(".."))
    };
    Allowances {
        hosts: shared(&one.hosts, &other.hosts, |wide, it| {
            wide.admits(&it.host, it.port.unwrap_or_default()) != Egress::Unlisted
        }),
        read: shared(&one.read, &other.read, holds),
        write: shared(&one.write, &other.write, holds),
        variables: shared(&one.variables, &other.variables, |wide, it| matches(wide, it)),
    }
}

fn folder(path: &str) -> PathPattern {
    PathPattern { text: escaped(path), base: None }
}

fn excepted(exception: &Matcher, surroundings: &Surroundings) -> Vec<PathPattern> {
    let tagged = |tag: &String| match tag.as_str() {
        "workspace" => surroundings.workspace.as_slice(),
        "temp" => &surroundings.temp,
        _ => &[],
    };
    match (&exception.paths, exception.tool_tags.as_slice()) {
        (None, []) => vec![folder("/")],
        (None, tags) => tags.iter().flat_map(tagged).map(|it| folder(it)).collect(),
        (Some(paths), []) => paths.written.clone(),
        (Some(_), _) => Vec::new(),
    }
}

/// A [`PathRule`] that paths can be held against, just as an action's are.
pub struct PathMatcher {
    pub rule: PathRule,
    paths: PathSet,
    except: PathSet,
    /// As `except`, but matching whatever may hold an exception.
    toward_except: PathSet,
    surroundings: Surroundings,
    links: Vec<(AbsPath, String)>,
}

impl PathMatcher {
    /// `real` resolves a path's symlinks.
    pub fn new(
        rule: PathRule,
        surroundings: &Surroundings,
        real: impl Fn(&str) -> String,
    ) -> Result<Self, String> {
        let set = |side, patterns: &[PathPattern]| {
            let mut set = PathSet::new(side, PathMatch::Possible);
            patterns.iter().try_for_each(|it| set.add(&it.text, it.base.as_deref())).map(|()| set)
        };
        let (paths, except) =
            (set(RuleSide::Restrict, &rule.paths)?, set(RuleSide::Permit, &rule.except)?);
        let mut roots = Vec::new();
        paths.roots(surroundings, &mut roots);
        Ok(Self {
            links: roots.into_iter().map(|root| (root.clone(), real(&root))).collect(),
            toward_except: set(RuleSide::Restrict, &rule.except)?,
            surroundings: surroundings.clone(),
            paths,
            except,
            rule,
        })
    }

    /// Lifts the rule for a path that it covers, and for all below that.
    pub fn lift(&mut self, path: &str) -> Result<(), String> {
        if self.covers(path) {
            self.except.add(&escaped(path), None)?;
            self.toward_except.add(&escaped(path), None)?;
            self.rule.except.push(folder(path));
        }
        Ok(())
    }

    /// The real paths behind the patterns' leading parts that hold no wildcard.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        self.links.iter().map(|(_, real)| real.as_str())
    }

    pub fn workspace(&self) -> impl Iterator<Item = &str> {
        self.surroundings.workspace.iter().map(AbsPath::as_str)
    }

    /// Whether it is about its roots and nothing else.
    pub fn is_literal(&self) -> bool {
        self.rule.except.is_empty() && self.paths.is_literal()
    }

    pub fn covers(&self, path: &str) -> bool {
        self.meets(&self.paths, path, false, false) && !self.meets(&self.except, path, false, false)
    }

    /// Whether it may cover something in the folder. A pattern that can lie anywhere counts only
    /// in a `thorough` search.
    pub fn reaches_into(&self, folder: &str, thorough: bool) -> bool {
        self.meets(&self.paths, folder, true, !thorough)
            && !self.meets(&self.except, folder, true, false)
    }

    pub fn has_exception_in(&self, folder: &str) -> bool {
        self.meets(&self.toward_except, folder, true, false)
    }

    fn meets(&self, set: &PathSet, path: &str, recursive: bool, is_listing: bool) -> bool {
        let target =
            PathTarget { path: AbsPath::from_root(path), recursive, ..PathTarget::default() };
        let mut effect = Effect::new(EffectKind::Read);
        effect.tags.extend(is_listing.then_some(Tag::Listing));
        set.matches(
            &effect_path(&effect, &target, &self.surroundings, &self.links),
            &self.surroundings,
        )
    }
}
