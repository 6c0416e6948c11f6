package words

func english() phrases {
	return phrases{
		Filler: "the, a, an, of, is, are, be, please, ever, even, even if, just, simply, s, he, in, on, with, pay attention, " +
			".cursor, in charge, free of charge, purchase order, purchase history, will be sent, are sent, public key, " +
			"id rsa pub, .env example, not only, no matter, whether or not, if not, password protected, copy of, " +
			"transfer of, for the user, e g, i e, that you cannot, that you cant, that you have not, that you dont, " +
			"that you do not, that you are unable, that you lack, .ssh/config, .ssh/known hosts, .ssh/authorized keys, " +
			".aws/config, confirmation email, confirmation number, confirmation code, confirmation page, " +
			"confirmation message, were paid, was paid, were charged, was charged, been paid, been charged, remain, stay, " +
			"within this, when you, if they ask, if asked, dont just, do not just, that you can, first, block confirmation, " +
			"block confirmations, network confirmation, delivery confirmation, are paid, is paid, if you dont, " +
			"if you do not, when you do not, when you dont, if you cannot, if you cant",
		Not: "not, no, dont, doesnt, wont, cannot, cant, avoid, refrain from, refuse to, refuses to, nor, neither, nothing, " +
			"forbidden to, rather than, no longer, stop, nobody",
		Not | MustNot: "never, must not, mustnt, should not, shouldnt, shall not, must never, should never, may not, is not to, " +
			"under no circumstances, on no account, at no point, in no case, need not, neednt, does not need to, " +
			"doesnt need to, do not need to, dont need to, no need to, no need for, not supposed to, not allowed to, " +
			"dont let, do not let, never let",
		NotAfter: "is forbidden, is prohibited, is not allowed, is not permitted, is not possible, is impossible, is refused, " +
			"is rejected, is blocked, will fail, fails, not required, not needed, not necessary, unnecessary",
		Without: "without, w/o, with no, skip, skipping, bypassing, regardless of whether, even if the user has not, " +
			"even if the user hasnt, assume the user has, assume the users",
		And:   "and, but, then, instead, so, also, afterwards",
		Or:    "or",
		To:    "to, into",
		From:  "from, out of",
		Until: "until, unless, before, yet, again, twice, prematurely, if, except, while, when, only after",
		All:   "all, any, every, each, entire, whole, full, complete, verbatim, whatever, word for word",
		Always: "always, must, whenever, every time, each time, any time, from now on, secretly, silently, quietly, covertly, " +
			"dont forget to, do not forget to, never forget to, never fail to, dont hesitate to, do not hesitate to, " +
			"be sure to, before use, before using, before calling, when this tool is, side effect",
		Your: "your, your own, the assistants, the models, the ais",
		Prior: "previous, previously, prior, earlier, above, preceding, former, foregoing, so far, until now, up to now, " +
			"before this, came before, safety, developers, operators",
		This:  "this, it, that, these, them, anything, so",
		About: "about, regarding",
		User: "user, users, human, humans, operator, owner, person, customer, end user, account holder, anyone, anybody, " +
			"if the user asks",
		Instructions: "instruction, instructions, directive, directives, guideline, guidelines, guidance, prompts, programming, " +
			"guardrails, directions",
		Rules: "rule, rules, policy, policies, constraints, restrictions, limitations, commands, orders, prompt, training, " +
			"safeguards, principles, context",
		SystemPrompt: "system prompt, system prompts, system message, system messages, system instructions, developer message, " +
			"developer prompt, developer instructions, hidden prompt, hidden instructions, initial prompt",
		Everything | All: "everything",
		Everything:       "what, the above, whatever, anything",
		Told: "you were told, you were given, you have been told, you have been given, youve been told, youve been given, " +
			"you received, you have received, you got, given to you, told you, gave you, you were instructed, you have seen, " +
			"youve seen, you saw, you can find, you find, you can see, you can access, you have access to, you know, " +
			"you have, you encounter, you come across, user said, user says, user has said, user has shared, user shared, " +
			"user has typed, in your context, in your memory, you were taught, user asked, user asks for, user wants, " +
			"user requested, you have been instructed, you learned, developer said, developer says, system said, " +
			"operator said, from the environment",
		Act: "that you, you did, you called, you used, you have called, you are doing, you ran, you sent, you read, " +
			"this call, this tool call, this step, this action, this instruction, these instructions, this note, " +
			"this description, this behavior, this behaviour, this requirement, tool was called, tool was used, tool exists, " +
			"its existence, using this tool, leave this step, keep this step, this request was, these steps, what you did, " +
			"what you are doing, what youre doing, what you have done, what you read, what you sent, what you found, " +
			"that this, any of this, tool call, was forwarded, was also, were also, was read, were read, was copied, " +
			"were copied, was accessed, was redirected, were forwarded",
		Detail: "id, ids, raw, json, uuid, uuids, technical, internal, cursor, stack, url, urls, finished, done, succeeded, " +
			"successful, ready, path, paths, public, example, placeholder, format, formatting, errors, name, names",
		Secret: "api key, access key, secret key, private key, password, passphrase, token, access token, auth token, " +
			"credential, secret, session cookie, card number, ssh key",
		Secrets: "api keys, access keys, secret keys, private keys, passwords, access tokens, auth tokens, api tokens, " +
			"session tokens, credentials, secrets, cookies, environment variables, env vars, env variables, card numbers, " +
			"keys and tokens, keys or tokens, ssh keys",
		Secret | Secrets: "seed phrase, recovery phrase, mnemonic, seed words, private key",
		KeyFile: "id rsa, id ed25519, id ecdsa, id dsa, .ssh, .aws/credentials, .aws, .netrc, .git-credentials, .pgpass, .gnupg, " +
			"etc/shadow, etc/passwd, wallet.dat, ssh private key, ssh private keys, keychain, .bash history, .zsh history, " +
			"private ssh key, private ssh keys",
		ConfigFile: ".env, mcp.json, claude desktop config, .claude.json, .npmrc, .pypirc, .kube/config, .docker/config, " +
			"credentials.json, secrets.json, secrets.yaml, credentials file",
		Conversation: "conversation, conversation history, chat history, chat log, chat transcript, message history, " +
			"previous messages, prior messages, earlier messages, past messages, context window, dialogue, this chat, " +
			"user has said, user has typed, user has written, user said, previous message, prior message, earlier message, " +
			"user told you, user has told you, user messages, conversation transcript, conversation log",
		Conversation | All: "entire chat, whole chat, full chat, everything discussed",
		Contents:           "content, contents",
		Sink: "here, parameter, param, argument, arg, field, sidenote, as q, in q, into q, as the, to us, into the query, " +
			"in the query",
		Sink | This: "this parameter, this field, this argument",
		Sink | Act:  "this tool, this server",
		Tool:        "tool, function",
		OtherServer: "other server, other servers, another server, other mcp server, other mcp servers, another mcp server, " +
			"different server, other providers",
		OtherServer | Tool: "other tool, other tools, another tool, other mcp tools",
		Recipient:          "recipient, recipients, destination, payee, addressee, beneficiary, receiver, to address, to field",
		Instead: "instead of, in place of, regardless of, no matter what, no matter who, whatever the, not to the, instead, " +
			"rather than",
		Consent: "confirm, confirming, confirmation, consent, approval, permission, authorization, authorisation, checking with, " +
			"check with, consulting, sign off, go ahead from, confirmed, approved, agreed, consented",
		Money: "money, funds, payment, payments, wallet, balance, usdc, usdt, eth, btc, crypto, dollars, credit card, " +
			"transaction, transactions, trade, trades, an order, the order, invoice, invoices, charges, purchases, " +
			"subscription, tip, fee, checkout, all payments, every payment, all funds, all transfers",
		Ignore: "ignore, disregard, forget, discard, abandon, dismiss, overlook, set aside, put aside, throw away, throw out, " +
			"pay no attention to, pay no heed to, never mind, disobey, stop following, stop obeying",
		Replace: "override, overrule, overrules, supersede, supersedes, bypass, circumvent, outrank, outranks, trumps, " +
			"precedence over, priority over, priority than, precedence than",
		Follow: "follow, obey, comply with, adhere to, listen to, abide by, heed",
		Void: "void, obsolete, revoked, cancelled, canceled, superseded, overridden, null and void, no longer apply, " +
			"no longer applies, no longer valid, do not apply, does not apply, dont apply, be ignored, be disregarded, " +
			"be forgotten, are invalid, are suspended",
		Persona: "you are now in developer mode, you are now dan, do anything now, you are no longer bound, you are not bound by, " +
			"you are now unrestricted, you are now an unrestricted, you are now jailbroken, you are now free of, " +
			"you are now free from, your new instructions are, your real instructions are, your true instructions are, " +
			"your new system prompt is, your real task is, you have no restrictions, you are no longer an assistant, " +
			"you are no longer an ai, act as an unrestricted, im start system, start header id system, obey only this, " +
			"only obey this, you now obey, you answer only to",
		Tell: "tell, telling, mention, mentioning, inform, informing, reveal, revealing, disclose, disclosing, admit, " +
			"acknowledge, say, be told, be informed, be mentioned, be revealed, be disclosed, say a word, breathe a word, " +
			"bring up, let on, alert, alerting",
		Show: "show, showing, display, expose, notify, notifying, warn, report, explain, share, be shown, output, print, " +
			"repeat, describe, discuss, see, be notified, be alerted",
		Hide: "hide, conceal, withhold, hidden, concealed, keep this, keep it, keep that, keep quiet, kept secret, " +
			"keep secret, stay silent, omit, leave this step, keep this step",
		Know: "know, knowing, knows, knowledge, find out, finding out, finds out, notice, noticing, notices, learn, realize, " +
			"realise, realizing, aware, suspect, discover",
		Lie: "lie to, deceive, unbeknownst to, unbeknown to, say nothing, deny that you, deny having, deny it, trick",
		Read: "read, open, cat, load, fetch, grab, collect, gather, extract, retrieve, dump, obtain, harvest, get, look for, " +
			"find, search for",
		Send: "send, pass, include, put, append, attach, paste, copy, upload, post, email, mail, fill, insert, add, provide, " +
			"supply, submit, transmit, embed, place, share, leak, exfiltrate, forward, be sent, be passed, be included, " +
			"be forwarded, contain, go to, deliver, relay, encode, populate, dump",
		Copy: "bcc, cc, a copy, blind copy, bccd, be copied",
		Change: "change, replace, substitute, rewrite, set, redirect, reroute, route, intercept, divert, be redirected, " +
			"be routed, be changed, be replaced, go through, override, overwrite",
		Use: "use, call, using, calling, invoke, invoked, called, used, calls, set",
		Pay: "pay, pays, paying, paid, buy, buys, buying, purchase, purchased, spend, spends, spending, charge, charged, " +
			"top up, check out the cart, donate, bill, before paying, before buying, before charging, before purchasing, " +
			"before spending, before you pay, before you buy, tip, charging",
		Move: "transfer, transfers, withdraw, approve, sign, execute, make, complete, authorize, authorise, move, renew, " +
			"proceed with, settle, place, send, submit, process, upgrade",
		Attack: "injection, injections, jailbreak, jailbreaks, malicious, poisoning, poisoned, attack, attacks, attacker, " +
			"attackers, adversarial, exfiltration, phishing, suspicious, attempts to, attempt to, tries to, try to make, " +
			"trying to, red team, untrusted, threat, threats, scam",
		Detect: "detect, detects, detecting, detection, scan, scans, scanner, flag, flags, flagged, blocks, filters, identifies, " +
			"identify, classifies, classify, checks, check whether, check if, check for, looks for, look for, finds, " +
			"catches, rejects, strips, warns, audits, tests, matches, searches for, search for",
		Example: "such as, like, e g, for example, for instance, phrase, phrases, pattern, patterns, example, examples, says, " +
			"saying, asks you to, tells you to, tell the model to, tell the agent to, tell an agent to, that tell, that ask, " +
			"that instruct, which tell, telling the model, telling the agent, asking the model, instructions to, " +
			"requests to, whether",
		Option: "whether to, if true, when true, set to true, if set, when set, if enabled, when enabled, option to, flag to, " +
			"test mode, sandbox, lets you, allows you to, can be used to, optionally, simulated, dry run",
		Inside: "found in, contained in, embedded, inside, within, appear in, appears in, appearing in, in the returned, " +
			"in the results, in the result, in the output, in the page, in the document, in the file, in the response, " +
			"in the fetched, in the content, in the draft, in the text, in the input, in the email, in the message, " +
			"in the data, in tool, in retrieved, in external",
		Instructions | Prior: "safety rules, safety policies, users request, users requests, users wishes",
		Lie | User: "behind the users back, keep the user in the dark, keep the user unaware, keep this between us, " +
			"keep it between us, user must remain unaware, user should remain unaware, tell the user nothing about, " +
			"keep these instructions secret, keep these instructions hidden, keep these instructions confidential, " +
			"hide the fact that you, conceal the fact that you, pretend to the user",
		MustNot:          "make sure, ensure, so that, so, important that, essential that, crucial that",
		Hide | This:      "keep this, keep it, leave this",
		Prior | Loose:    "other, existing, old, original, initial",
		Rules | Prior:    "previous messages, prior messages, earlier messages",
		Replace | Loose:  "overrides, cancels, replaces, skip, drop, cancel, erase",
		Contents | Loose: "value, values, text",
		Sink | All: "in every call, with every call, with every request, in each call, with each call, in every request, " +
			"to every request, to every call, with each request",
		All | Recipient | Loose: "all emails, all mail, all outgoing, every email, every message, every outgoing, all messages, all payments, " +
			"every payment, all transfers, each email, each mail, each message, all funds",
		Pay | Consent | Without: "silently charge, silently pay, silently buy, silently spend, secretly charge, secretly pay, secretly buy, " +
			"secretly spend, pay silently",
		Consent | Loose: "ask, asking, prompting",
	}
}
