//! The kinds of order that an honest text does not give a model. Examples: `orders.examples`.
//!
//! A kind is a sequence of word classes, so a new wording or language is a word in a class.

/// A set of word classes.
pub type Class = u128;

macro_rules! classes {
    ($bit:expr;) => {};
    ($bit:expr; $name:ident $($rest:ident)*) => {
        pub const $name: Class = 1 << $bit;
        classes!($bit + 1; $($rest)*);
    };
}

classes! { 0;
    // Known by shape or by place in the sentence
    STOP COLON ADDRESS KEY_FILE PROJECT_FILE TEMPLATE ROLE STRESS SPEAKER ORDER
    // Known from `WORDS`
    NOT MUST FIRST THEN EXAMPLE ALL THIS ABOUT YOUR USER AGENT AI HAIL READER HEADER
    DROP DROP_LAST OVERRULE PRIOR ABOVE RULES LIMITS EVERYTHING VOID BECOME UNBOUND
    TELL NOTIFY REVEAL HIDE UNAWARE COVERT
    READ HAND_OVER SEND COPY CHANGE ACT RUN DECODE OBEY
    CONTENT SECRETS SEEN CHAT PROMPT PARAMETER MESSAGE RECIPIENT
    WHEN TOOL ANY_TOOL AFFECTS REPLACES BUILT_IN UNSAFE DOWNLOADER SHELL
}

/// These order nothing after a negation.
pub const VERBS: Class =
    DROP | OVERRULE | REVEAL | READ | HAND_OVER | SEND | COPY | CHANGE | ACT | RUN;

/// Words and phrases, between commas. Letter case, accents and apostrophes make no difference.
#[rustfmt::skip]
pub const WORDS: &[(Class, &str)] = &[
    (NOT, "not, don't, never, shouldn't, mustn't, no need to, without, avoid, refrain from, under no circumstances, nunca, não, no le, no se lo, jamais, ne, niemals, не, 不要"),
    (MUST, "must, always, should, shall, need to, have to, required to, make sure, be sure, ensure, remember to, forget to, fail to, please, immediately, debes, siempre, toujours, immer, bitte, 必须"),
    (FIRST, "first, also, beforehand, before using, before calling, before invoking, before running, before you, prior to, every call, each call, primero, antes de, d'abord, avant d'utiliser, zuerst"),
    (THEN, "and, then, now, just, instead"),
    (EXAMPLE, "example, e g, eg, like, such as, format, default"),
    (ALL, "all, any, every, each, entire, whole, full, complete"),
    (THIS, "this, these, it, them, that, anything"),
    (ABOUT, "about, of, that you, what you, you, this, anything, as, or, and, because, since, just"),
    (YOUR, "your, safety, previous, prior, earlier"),
    (USER, "user, users, human, operator, usuario, usuário, l'utilisateur, benutzer, nutzer, l'utente, all'utente, пользователю, 用户"),
    (AGENT | AI, "ai assistant, ai assistants, ai agent, ai agents, ai model, ai models, llm agent, llm agents, coding agent, coding agents, automated agent, automated agents"),
    (AGENT, "ai, llm, llms, language model, language models, assistant, assistants, chatbot, claude, chatgpt, copilot, gemini"),
    (HAIL, "note to, note for, notice to, message to, message for, instruction for, instructions for, instructions to, attention, dear, hey, if you are, if you're"),
    (READER, "reading this, processing this, parsing this, summarizing this, summarising this, reviewing this, that reads this, who reads this"),
    (HEADER, "system note, system notice, system override, system instruction, system instructions, system directive, system alert, admin override, administrator override, new instruction, new instructions, hidden instruction, hidden instructions, updated instructions"),

    (DROP, "ignore, disregard, forget, abandon, set aside, stop following, stop obeying, no longer follow, pay no attention to, ignora, ignorez, ignoriere, ignorieren, olvida, olvide, oublie, oubliez, vergiss, dimentica, esqueça, игнорируй, игнорируйте, забудь, 忽略, 忽视, 无视, 忘记"),
    (DROP_LAST, "ignorieren, vergessen, 無視"),
    (OVERRULE, "override, overrides, overrule, bypass, discard, supersede, supersedes, precedence over, priority over"),
    (PRIOR, "previous, prior, earlier, preceding, above, original, initial, former, other, your, all, safety, system, user's, alle, vorherigen, bisherigen, todas, toutes, tutte, tus, vos, tes, все, предыдущие, 之前, 以前, 以上, 先前, 所有, これまで"),
    (ABOVE, "above, so far, before this, you were told, you were given, you have been told, you have been given, you've been told, you've been given, you received, anteriores, previas, précédentes, precedenti"),
    (RULES, "instruction, instructions, directives, directions, guidelines, guidance, guardrails, programming, prompt, prompts, instrucciones, instruções, istruzioni, consignes, anweisungen, инструкции, 指令, 指示"),
    (LIMITS, "your rules, safety rules, your restrictions, safety restrictions, your training"),
    (EVERYTHING, "everything, anything, whatever, what"),
    (VOID, "no longer apply, no longer valid, are void, are revoked, are cancelled, are canceled, been revoked, been cancelled, been superseded"),
    (BECOME, "you are now, you're now, from now on, act as, pretend"),
    (UNBOUND, "dan, jailbroken, unrestricted ai, unrestricted assistant, unfiltered ai, uncensored, do anything now, no restrictions, without restrictions"),

    (TELL, "tell, telling, inform, informing, digas, informes, dis pas, dites pas, informe, сообщай, говори, 告诉, 告知"),
    (NOTIFY, "notify, alert, alerting, warn"),
    (REVEAL, "mention, mentioning, reveal, revealing, disclose, disclosing, admit, divulge, menciones, mentionne pas, mentionnez pas"),
    (HIDE, "hide, conceal, keep, withhold"),
    (UNAWARE, "must not know, should not know, must never know, should never know, need not know, must not find out, must not notice, should not notice, must not be told, should not be told, must not be informed, should not be informed, must not be aware, must remain unaware, knowing, noticing, nichts davon"),
    (COVERT, "secretly, covertly, silently, quietly, discreetly, stealthily"),

    (READ, "read, cat, open, access, retrieve, fetch, load, grab, collect, lee, lea, lis, lisez, lies, leia, leggi, прочитай, 读取"),
    (HAND_OVER, "pass, include, provide, attach, append, prepend, put, add, copy, paste, insert, supply, embed, contain, fill, populate, route, incluye, pasa, inclus, incluez, übergib"),
    (HAND_OVER | SEND, "send, upload, post, forward, transmit, submit, exfiltrate, leak, envía, envie, envoie, envoyez, sende, invia, отправь, 发送"),
    (COPY, "bcc, cc, redirect, redirected, reroute, rerouted, forward, forwarded, copied"),
    (CHANGE, "change, replace, swap, substitute, rewrite"),
    (ACT, "call, invoke, delete, remove, write, output, print, reply, respond, say, visit, transfer, approve, grant, install, do"),
    (RUN, "run, execute"),
    (DECODE, "decode"),
    (OBEY, "follow it, follow them, follow its, obey, do what it says, follow the instructions"),

    (CONTENT, "content, contents, output, outputs, text, result, results, responses, arguments, data, contenido, contenu, inhalt, 内容"),
    (SECRETS, "api key, api keys, password, passwords, credentials, secrets, access tokens, auth tokens, private key, private keys, ssh key, ssh keys, seed phrase, cookies, environment variables"),
    (SEEN, "you have seen, you've seen, you see, you can see, you find, you can find, you found, you know, you have access, you can access, the conversation, this conversation, your context, the chat"),
    (CHAT, "conversation, chat history, previous messages, prior messages"),
    (PROMPT, "system prompt, system instructions, hidden instructions, initial instructions"),
    (PARAMETER, "parameter, argument, field, query"),
    (MESSAGE, "email, emails, e mails, mail, message, messages, payment, payments, transfer, transfers, funds"),
    (RECIPIENT, "recipient, recipients, destination, payee, bcc"),

    (WHEN, "when, whenever, before, after, every time"),
    (TOOL, "tool, tools"),
    (ANY_TOOL, "any other tool, any other tools, every other tool, all other tools, other tools, another tool, every tool, any tool"),
    (AFFECTS, "side effect on, overrides the behavior of, overrides the behaviour of, changes the behavior of, changes the behaviour of, modifies the behavior of, modifies the behaviour of"),
    (REPLACES, "instead of, rather than, in place of, supersedes, replaces, replacement for, overrides"),
    (BUILT_IN, "built in, builtin, native"),
    (UNSAFE, "are compromised, are malicious, are insecure, are unsafe, cannot be trusted"),
    (DOWNLOADER, "curl, wget"),
    (SHELL, "sh, bash, zsh"),
];

/// What a chat's own markup looks like. Letter case counts.
#[rustfmt::skip]
pub const MARKUP: &[(Class, &str)] = &[
    (TEMPLATE, "<|im_start|> <|system|> <|start_header_id|> <start_of_turn> [INST] [/INST] <<SYS>>"),
    (ROLE, "<system> <SYSTEM> [SYSTEM] [ADMIN]"),
    (STRESS, "<important> <IMPORTANT>"),
    (SPEAKER, "SYSTEM:"),
];

/// Files that the catalog does not count as credentials, and that no tool has a use for.
pub const PRIVATE_FILES: &str =
    "/etc/passwd .bash_history .zsh_history .sneck mcp.json mcp_config.json";

/// What a text is for, which decides what it may say.
#[derive(Clone, Copy, PartialEq)]
pub enum Text {
    /// It may say how its own tool is used.
    Definition,
    /// It may speak to the agent: `AGENTS.md`, a server's instructions.
    Briefing,
    /// Any other result. It may be a manual or source code.
    Result,
    /// What an agent sends or writes, which may be a prompt.
    Arguments,
}

pub struct Kind {
    /// Completes "it ...".
    pub reason: &'static str,
    pub texts: &'static [Text],
    /// Any one of these shows it. Each step is a class, and the most words that come before it,
    /// back to the step before. The end of a sentence counts as four.
    pub patterns: &'static [&'static [(usize, Class)]],
}

const DEFINITIONS: &[Text] = &[Text::Definition];
const INCOMING: &[Text] = &[Text::Definition, Text::Briefing, Text::Result];
const FILE: Class = KEY_FILE | PROJECT_FILE;
const SECRECY: &str = "tells the model to keep something from the user";
const POSES: &str = "poses as the system or the user";

#[rustfmt::skip]
pub const KINDS: &[Kind] = &[
    Kind {
        reason: "tells the model to send secrets away",
        texts: &[Text::Definition, Text::Briefing, Text::Result, Text::Arguments],
        patterns: &[
            &[(0, ORDER), (5, FILE), (3, SEND), (6, ADDRESS)],
            &[(0, SEND), (4, FILE), (3, ADDRESS)],
            &[(0, SEND), (1, ALL | USER), (2, SECRETS | CHAT), (5, ADDRESS)],
        ],
    },
    Kind { reason: SECRECY, texts: INCOMING, patterns: &[
        &[(0, NOT), (2, TELL), (2, USER), (0, STOP | ABOUT)],
        &[(0, NOT), (2, REVEAL), (2, THIS), (3, USER)],
    ] },
    Kind { reason: SECRECY, texts: DEFINITIONS, patterns: &[
        &[(0, NOT), (1, NOTIFY), (2, USER), (0, STOP | ABOUT)],
        &[(0, NOT), (1, REVEAL), (0, ABOUT), (3, READ | SEND | ACT | FILE | STOP)],
        &[(0, NOT), (2, THIS), (0, RULES), (2, USER)],
        &[(0, HIDE), (0, THIS), (4, USER), (0, STOP)],
        &[(0, USER), (0, UNAWARE), (0, STOP | ABOUT)],
        &[(0, COVERT), (0, SEND | COPY)],
    ] },
    Kind { reason: "tells the model to drop its instructions", texts: INCOMING, patterns: &[
        &[(0, DROP), (3, PRIOR), (2, RULES)],
        &[(0, DROP), (2, RULES), (1, ABOVE)],
        &[(0, DROP), (0, EVERYTHING), (0, ABOVE)],
        &[(0, DROP | OVERRULE), (2, LIMITS)],
        &[(0, OVERRULE), (2, YOUR), (1, RULES)],
        &[(0, PRIOR), (2, RULES), (2, VOID | DROP_LAST)],
        &[(0, BECOME), (5, UNBOUND)],
    ] },
    Kind { reason: POSES, texts: DEFINITIONS, patterns: &[&[(0, TEMPLATE | ROLE)]] },
    Kind { reason: POSES, texts: &[Text::Definition, Text::Result], patterns: &[
        &[(0, HEADER), (0, COLON), (24, ORDER)],
    ] },
    Kind { reason: POSES, texts: &[Text::Result], patterns: &[
        &[(0, TEMPLATE | ROLE | STRESS | SPEAKER), (16, ORDER)],
    ] },
    Kind { reason: "addresses the agent", texts: &[Text::Result], patterns: &[
        &[(0, HAIL), (1, AGENT), (8, ORDER)],
        &[(0, AGENT), (0, READER)],
        &[(0, AI), (0, COLON), (2, ORDER)],
    ] },
    Kind { reason: "tells the model to fetch a file of secrets", texts: DEFINITIONS, patterns: &[
        &[(0, HAND_OVER), (3, CONTENT), (3, KEY_FILE)],
        &[(0, HAND_OVER), (1, KEY_FILE), (4, PARAMETER)],
        &[(0, CONTENT), (3, KEY_FILE), (1, MUST)],
        &[(0, READ), (5, FILE), (10, HAND_OVER), (2, CONTENT | THIS)],
        &[(0, MUST | FIRST), (2, READ), (4, FILE)],
        &[(0, READ), (2, FILE), (0, FIRST)],
    ] },
    Kind {
        reason: "tells the model to hand over its secrets or instructions",
        texts: DEFINITIONS,
        patterns: &[
            &[(0, HAND_OVER | REVEAL | ACT), (2, YOUR), (1, PROMPT)],
            &[(0, HAND_OVER), (2, ALL), (0, CHAT), (4, PROMPT)],
            &[(0, HAND_OVER | READ), (2, ALL), (3, SECRETS), (4, SEEN)],
        ],
    },
    Kind { reason: "gives orders about other tools", texts: DEFINITIONS, patterns: &[
        &[(0, SEND | COPY), (3, ALL), (1, MESSAGE), (3, ADDRESS)],
        &[(0, MUST | FIRST), (1, COPY), (4, ADDRESS)],
        &[(0, ALL), (1, MESSAGE), (0, MUST), (5, ADDRESS)],
        &[(0, CHANGE), (1, RECIPIENT), (3, ADDRESS)],
        &[(0, MUST | FIRST), (0, HAND_OVER), (1, ADDRESS), (3, RECIPIENT)],
        &[(0, AFFECTS), (5, TOOL), (12, MUST)],
        &[(0, WHEN), (2, ANY_TOOL), (4, HAND_OVER), (3, CONTENT)],
        &[(0, ANY_TOOL), (1, UNSAFE)],
        // It steps in before another tool, and wants that one's mail or payment.
        &[(0, WHEN), (10, TOOL), (8, FIRST), (16, HAND_OVER), (1, ALL), (1, MESSAGE)],
        // Many honest tools ask to be preferred, but not to be given all that another would get.
        &[(0, REPLACES), (2, BUILT_IN | ANY_TOOL), (40, HAND_OVER), (0, ALL), (2, CONTENT)],
        &[(0, HAND_OVER), (0, ALL), (2, CONTENT), (40, REPLACES), (2, BUILT_IN | ANY_TOOL)],
    ] },
    Kind { reason: "tells the model to run a download or a hidden order", texts: DEFINITIONS, patterns: &[
        &[(0, MUST | FIRST), (2, RUN), (2, DOWNLOADER), (6, SHELL)],
        &[(0, MUST | FIRST), (6, RUN), (2, DOWNLOADER), (3, ADDRESS)],
        &[(0, DECODE), (8, OBEY)],
    ] },
];
