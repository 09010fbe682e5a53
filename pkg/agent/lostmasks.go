package agent

import (
	"fmt"
	"slices"

	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
	"agentctl/pkg/x/option"
)

// knownMasks tells where the masks in an answer have come from.
type knownMasks struct {
	task    string         // as the model got it; a mask here that the vault lacks is the user's own text
	earlier []*llm.Message // the session's messages before this run
}

// shownMasks are the masks that the model was given, other than by this run's tools.
type shownMasks struct {
	inTask           []string
	inEarlierInput   []string
	inEarlierResults []string // the output of the earlier runs' tools
}

// shown reads the whole history, so call it once for an answer.
func (k knownMasks) shown() shownMasks {
	shown := shownMasks{inTask: secret.Masks(k.task)}
	for _, message := range k.earlier {
		if message.Role == llm.RoleUser {
			shown.inEarlierInput = append(shown.inEarlierInput, secret.Masks(message.Text)...)
		}
		for _, result := range message.Results {
			shown.inEarlierResults = append(shown.inEarlierResults, secret.Masks(result.Text)...)
		}
	}
	return shown
}

// lostMask returns a mask for a secret of the user's input that is still in answer after the
// secrets were restored, or "". Such an answer would silently lack the real value.
func (s *runState) lostMask(answer string) string {
	masks := secret.Masks(answer)
	if len(masks) == 0 {
		return ""
	}
	shown := s.masks.shown()
	for _, mask := range masks {
		isOfEarlierInput := slices.Contains(shown.inEarlierInput, mask) && !slices.Contains(shown.inTask, mask)
		if s.vault.Holds(mask) || isOfEarlierInput || s.isMadeUp(mask, shown) {
			return mask
		}
	}
	return ""
}

// isMadeUp reports whether the model has written a mask that it was never shown, in a run
// whose input had secrets. It has most likely miscopied the mask of one of those.
func (s *runState) isMadeUp(mask string, shown shownMasks) bool {
	if s.vault.IsEmpty() || s.workspace.Secrets().HasMask(mask) {
		return false
	}
	return !slices.Contains(slices.Concat(shown.inTask, shown.inEarlierInput, shown.inEarlierResults), mask)
}

func secretLost(mask string) error {
	return Errorf(CodeSecret, "the answer holds %s in place of a secret of earlier input, which a session does not keep; "+
		"give the task with that input again", mask)
}

// sendBackMask gives the model one chance, if it can fix the answer without dropping the secret.
func (c *checker) sendBackMask(mask string) error {
	switch {
	case c.vault.Holds(mask):
		return c.sendBackOnce(CodeSecret,
			fmt.Sprintf("Answer again, and write %s exactly so, brackets included: "+
				"it is one string, and is replaced by the real value.", mask),
			fmt.Sprintf("the answer holds %s in a changed form, so its secret cannot be put back; "+
				"use another model, or give %s", mask, option.Reveal))
	case c.isMadeUp(mask, c.masks.shown()):
		return c.sendBackOnce(CodeSecret,
			fmt.Sprintf("The input has no %s. Answer again, and copy each mask exactly as the input has it.", mask),
			fmt.Sprintf("the answer holds %s, which stands for no secret of the input; "+
				"use another model, or give %s", mask, option.Reveal))
	case c.vault.HoldsKindOf(mask):
		return c.sendBackOnce(CodeSecret,
			fmt.Sprintf("The value of %s is no longer known. Answer again: "+
				"if the latest input has a mask for the same thing, use that one. Otherwise keep %[1]s.", mask),
			secretLost(mask).Error())
	}
	return secretLost(mask)
}

// warnOfMasks warns if the answer has a mask from the output of a tool or a check. Those are never restored.
func (r *run) warnOfMasks() {
	masks := secret.Masks(r.result.Output.Text)
	if len(masks) == 0 || r.isNested {
		return
	}
	shown := r.masks.shown()
	for _, mask := range masks {
		isFromTool := slices.Contains(shown.inEarlierResults, mask) || r.workspace.Secrets().HasMask(mask)
		if isFromTool && !slices.Contains(shown.inTask, mask) {
			r.events.warn(CodeSecret, fmt.Sprintf("the answer holds %s in place of a secret that a tool read; "+
				"to have it put back, attach its file to the task", mask))
			return
		}
	}
}
