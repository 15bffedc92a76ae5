//! What a machine keeps of its team, and what it takes from the server.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sneck_log::{PublicKey, SigningKey};

use crate::wire::{CheckIn, Welcome};
use crate::{Client, Freeze, Invitation, Route, Server, Signed, TeamPolicy, fingerprint};

#[derive(Clone, Serialize, Deserialize)]
pub struct Membership {
    #[serde(flatten)]
    pub route: Route,
    /// This machine's.
    pub name: String,
    pub team_key: String,
    pub witness_key: String,
    pub policy: Option<TeamPolicy>,
    pub freeze: Option<Freeze>,
    /// The first record that was written under a policy that wants payloads, if the last one does.
    pub payloads_from: Option<u64>,
}

impl Membership {
    /// Pins the team's key, provided that it is the one that the invitation names.
    pub fn new(route: Route, invitation: &Invitation, welcome: &Welcome) -> Result<Self> {
        ensure!(
            fingerprint(&welcome.team_key.parse()?) == invitation.team,
            "[other-team] this server's key is not that of the team that made the token"
        );
        Ok(Self {
            route,
            name: welcome.name.clone(),
            team_key: welcome.team_key.clone(),
            witness_key: welcome.witness_key.clone(),
            policy: None,
            freeze: None,
            payloads_from: None,
        })
    }

    pub fn client(&self, key: SigningKey) -> Result<Client> {
        let server = Server::new(self.route.clone())?;
        Ok(Client::new(server, key, fingerprint(&self.pinned_key()?)))
    }

    pub fn is_frozen(&self) -> bool {
        self.freeze.is_some_and(|freeze| freeze.frozen)
    }

    pub fn check_in(&self) -> CheckIn {
        CheckIn {
            sneck_version: env!("CARGO_PKG_VERSION").into(),
            policy_version: self.policy.as_ref().map(|policy| policy.version),
            policy_time: self.policy.as_ref().map(|policy| policy.time),
            freeze_time: self.freeze.map(|freeze| freeze.time),
            frozen: self.is_frozen(),
            ..CheckIn::default()
        }
    }

    /// Gives the policy if it is new. `log_size` is the number of the machine's next record.
    pub fn take_policy(&mut self, signed: &Signed, log_size: u64) -> Result<Option<&TeamPolicy>> {
        let policy: TeamPolicy = signed.open(&self.pinned_key()?)?;
        if self.policy.as_ref().is_some_and(|held| policy.time <= held.time) {
            return Ok(None);
        }
        self.payloads_from =
            policy.wants_payloads().then(|| self.payloads_from.unwrap_or(log_size));
        Ok(Some(self.policy.insert(policy)))
    }

    /// Whether it is new.
    pub fn take_freeze(&mut self, signed: &Signed) -> Result<bool> {
        let freeze: Freeze = signed.open(&self.pinned_key()?)?;
        let is_new = self.freeze.is_none_or(|held| held.time < freeze.time);
        if is_new {
            self.freeze = Some(freeze);
        }
        Ok(is_new)
    }

    fn pinned_key(&self) -> Result<PublicKey> {
        Ok(self.team_key.parse()?)
    }
}
