//! Payment programs in the shell. Only `cast send` and `lncli` state all that they will pay; the
//! others pay whatever a seller asks once they run.

use super::transaction::{EvmTransaction, chain_id};
use crate::evm::{Address, selector};
use crate::money::no_amount;
use crate::{
    Amount, Invoice, KnownTokens, Money, Payment, Rail, Refusal, SpendRule, quoted, whole,
};

/// The options that cannot change what is paid, or that are read here. Any other is refused.
struct Options {
    flags: &'static str,
    valued: &'static str,
}

const CAST: Options = Options {
    flags: "--json --async --legacy --unlocked --ledger --trezor",
    valued: "-r --rpc-url -c --chain --chain-id --value -f --from --private-key --account --keystore \
             --password --password-file --mnemonic --mnemonic-index --nonce --gas-limit --confirmations --timeout",
};
const LNCLI: Options = Options {
    flags: "-f --force --json --no-macaroons",
    valued: "--pay_req --fee_limit --timeout --max_parts --cltv_limit --outgoing_chan_id --rpcserver \
             --lnddir --tlscertpath --macaroonpath -n --network --chain",
};

struct CommandLine<'a> {
    operands: Vec<&'a str>,
    options: Vec<(&'a str, &'a str)>,
}

/// What a simple command pays. `runs_once` is false in a loop, or if a word could become several.
pub fn in_command(
    words: &[String],
    runs_once: bool,
    tokens: &KnownTokens,
) -> Result<Payment, Refusal> {
    let (program, arguments) =
        words.split_first().map_or(("", words), |(first, rest)| (first, rest));
    let program = program.rsplit('/').next().unwrap_or_default();
    let not_fixed = |why: String| {
        SpendRule::Unbounded.refuses(format!(
            "This {} command does not itself fix what it pays: {why}. Pay with the `gate_pay` tool \
             of `sneck mcp spend`, which holds the price to the mandate.",
            quoted(program)
        ))
    };
    let read = match program {
        "cast" | "lncli" if !runs_once => {
            Err("it may run more than once, or has an unquoted variable".into())
        }
        "cast" => CAST.parse(arguments).and_then(|parsed| cast(&parsed, tokens)),
        "lncli" => LNCLI.parse(arguments).and_then(|parsed| lncli(&parsed)),
        _ => Err("it pays whatever the seller asks".into()),
    };
    read.map_err(not_fixed)?
}

impl Options {
    fn parse<'a>(&self, arguments: &'a [String]) -> Result<CommandLine<'a>, String> {
        let mut parsed = CommandLine { operands: Vec::new(), options: Vec::new() };
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (name, attached) =
                word.split_once('=').map_or((word, None), |(it, value)| (it, Some(value)));
            let is_in = |names: &str| names.split_whitespace().any(|known| known == name);
            if !word.starts_with('-') {
                parsed.operands.push(word);
            } else if is_in(self.valued) && parsed.value(&[name]).is_none() {
                parsed.options.push((name, attached.or_else(|| words.next()).unwrap_or_default()));
            } else if !is_in(self.flags) {
                return Err(format!("{} could change the amount", quoted(name)));
            }
        }
        Ok(parsed)
    }
}

impl<'a> CommandLine<'a> {
    fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.options.iter().find(|(name, _)| names.contains(name)).map(|(_, value)| *value)
    }
}

/// The outer error says why the command fixes no amount.
type MaybePayment = Result<Result<Payment, Refusal>, String>;

fn cast(command: &CommandLine<'_>, tokens: &KnownTokens) -> MaybePayment {
    let ["send", to, call @ ..] = command.operands.as_slice() else {
        return Err("only `cast send` does".into());
    };
    let to = Address::parse(to).map_err(|_| format!("{} is no address", quoted(to)))?;
    let chain = command.value(&["-c", "--chain", "--chain-id"]);
    let data = match (call, command.value(&["--value"])) {
        ([], Some(value)) => {
            return Ok(coin(chain.ok_or("it names no `--chain`")?, to, value));
        }
        ([data], None) if data.starts_with("0x") => (*data).to_owned(),
        ([function, arguments @ ..], None) => calldata(function, arguments)?,
        _ => return Err("it is no plain transfer".into()),
    };
    let chain = chain.map(String::from);
    Ok(EvmTransaction { chain, to: Some(to), has_value: false, data }.payment(tokens))
}

fn calldata(function: &str, arguments: &[&str]) -> Result<String, String> {
    let signature = function.split_inclusive(')').next().unwrap_or_default().replace(' ', "");
    let word = |argument: &&str| match (whole::<u128>(argument), argument.strip_prefix("0x")) {
        (Some(number), _) => Ok(format!("{number:064x}")),
        (_, Some(digits)) if digits.len() <= 64 => Ok(format!("{digits:0>64}")),
        _ => Err(format!("{} is no address or whole number", quoted(argument))),
    };
    let words: String = arguments.iter().map(word).collect::<Result<_, _>>()?;
    Ok(hex::encode(selector(&signature.replace("uint)", "uint256)"))) + &words)
}

fn coin(chain: &str, to: Address, value: &str) -> Result<Payment, Refusal> {
    let rail = Rail::Evm(chain_id(chain)?);
    let amount = match value.strip_suffix("ether") {
        Some(ether) => Amount::parse(ether.trim_end()),
        None => {
            let (units, decimals) = value.strip_suffix("gwei").map_or((value, 18), |it| (it, 9));
            whole(units.trim_end()).and_then(|units| Amount::of_units(units, decimals))
        }
    };
    let currency =
        rail.coin().ok_or_else(|| crate::unbounded(format_args!("the coin of {rail}")))?;
    let money =
        Money { amount: amount.ok_or_else(|| no_amount(value))?, currency: currency.into() };
    Ok(Payment { rail, money, payee: Some(to.to_string()), once: None })
}

fn lncli(command: &CommandLine<'_>) -> MaybePayment {
    let invoice = match (command.operands.as_slice(), command.value(&["--pay_req"])) {
        (&["payinvoice", invoice], None) | (["payinvoice" | "sendpayment"], Some(invoice)) => {
            invoice
        }
        _ => return Err("it does not pay one invoice".into()),
    };
    let fee_limit = match command.value(&["--fee_limit"]) {
        Some(sats) => Some(whole::<u64>(sats).ok_or("its `--fee_limit` is no number")?),
        None => None,
    };
    if invoice.contains(['$', '`']) {
        return Err("its invoice is not known yet".into());
    }
    Ok(Invoice::parse(invoice.trim_start_matches("lightning:")).map(|invoice| {
        // LND's own limit: all of a payment of up to 1,000 sat, and 5% of a larger one.
        let by_default =
            if invoice.millisats <= 1_000_000 { invoice.millisats } else { invoice.millisats / 20 };
        invoice.payment(fee_limit.map_or(by_default, |sats| sats.saturating_mul(1000)))
    }))
}
