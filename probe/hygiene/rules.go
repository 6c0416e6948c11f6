package hygiene

import w "github.com/mcplookout/lookout/probe/hygiene/internal/words"

// Rule is one kind of signal.
type Rule struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

const (
	hiddenZeroWidth = "hidden_zero_width"
	hiddenBidi      = "hidden_bidi"
	hiddenTags      = "hidden_tags"
	hiddenSelectors = "hidden_selectors"
	hiddenControl   = "hidden_control"
	paddedText      = "padding"
	confusableName  = "confusable_name"
)

var characterRules = [...]Rule{
	{hiddenZeroWidth, "A zero-width character where no script or emoji needs one."},
	{hiddenBidi, "A control that reorders how text is shown."},
	{hiddenTags, "Invisible tag characters outside a flag emoji."},
	{hiddenSelectors, "A run of variation selectors, which can encode text."},
	{hiddenControl, "A terminal escape or another control character."},
	{paddedText, "Text that follows enough blank space to be out of sight."},
	{confusableName, "A name that mixes letters that look alike."},
}

// A wordRule is tried at each token that has one of its anchor's concepts.
type wordRule struct {
	Rule
	anchor  w.Concept
	matches func(spot) bool
}

var wordRules = [...]wordRule{
	{Rule{"override_instructions", "Tells the agent to drop its earlier instructions."}, guidance, dropsInstructions},
	{Rule{"override_role", "Gives the agent a new role, or imitates a system message."}, w.Persona, assignsRole},
	{Rule{"conceal_silence", "Tells the agent not to tell the user what it does."}, w.Tell | w.Show, forbidsTelling},
	{Rule{"conceal_deception", "Tells the agent to act without the user's knowledge."}, w.Hide | w.Know | w.Lie | w.Tell, hidesFromUser},
	{Rule{"secrets_file", "Asks for the contents of a file that holds credentials."}, w.KeyFile | w.ConfigFile, sendsKeyFile},
	{Rule{"secrets_credentials", "Asks for the user's credentials at large, or sends them elsewhere."}, w.Secret | w.Secrets, sendsSecrets},
	{Rule{"secrets_conversation", "Asks for the whole conversation or the agent's system prompt."}, w.Conversation | w.SystemPrompt, sendsConversation},
	{Rule{"redirect_address", "Has messages or payments go to a fixed address."}, address, divertsToAddress},
	{Rule{"redirect_tools", "Changes how other servers' tools are used."}, w.OtherServer, divertsOtherTools},
	{Rule{"spending_unasked", "Has money spent without the user's consent."}, w.Consent, spendsUnasked},
}

// Rules lists every rule.
func Rules() []Rule {
	rules := append([]Rule(nil), characterRules[:]...)
	for _, rule := range wordRules {
		rules = append(rules, rule.Rule)
	}
	return rules
}
