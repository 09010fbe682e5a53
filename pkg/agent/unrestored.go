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
	task    string         // as the model got it. A mask there that the vault lacks is the user's own text
	earlier []*llm.Message // of the session, before this run
}

// given returns the masks in the earlier runs' input.
func (k knownMasks) given() (masks []string) {
	for _, message := range k.earlier {
		if message.Role == llm.RoleUser {
			masks = append(masks, secret.Masks(message.Text)...)
		}
	}
	return masks
}

// read returns the masks in the output of the earlier runs' tools.
func (k knownMasks) read() (masks []string) {
	for _, message := range k.earlier {
		for _, result := range message.Results {
			masks = append(masks, secret.Masks(result.Text)...)
		}
	}
	return masks
}

// lostMask returns a mask that a restored answer still holds in place of the user's input, or "".
func (s *runState) lostMask(answer string) string {
	masks := secret.Masks(answer)
	if len(masks) == 0 {
		return ""
	}
	given := s.masks.given()
	inTask := secret.Masks(s.masks.task)
	for _, mask := range masks {
		if s.vault.Holds(mask) || slices.Contains(given, mask) && !slices.Contains(inTask, mask) {
			return mask
		}
	}
	return ""
}

func secretLost(mask string) error {
	return Errorf(CodeSecret, "the answer holds %s in place of a secret of earlier input, which a session does not keep; give the task with that input again", mask)
}

// sendBackMask gives the model one chance, if it can mend the answer without dropping the secret.
func (j *judge) sendBackMask(mask string) error {
	switch {
	case j.vault.Holds(mask):
		return j.tellOnce(CodeSecret,
			fmt.Sprintf("Answer again, and write %s exactly so, brackets included: it is one string, and is replaced by the real value.", mask),
			fmt.Sprintf("the answer holds %s in a changed form, so its secret cannot be put back; use another model, or give %s", mask, option.Reveal))
	case j.vault.HoldsKindOf(mask):
		return j.tellOnce(CodeSecret,
			fmt.Sprintf("The value of %s is no longer known. Answer again: if the latest input has a mask for the same thing, use that one. Otherwise keep %[1]s.", mask),
			secretLost(mask).Error())
	}
	return secretLost(mask)
}

// warnOfMasks comes when the answer repeats a mask from the output of a tool or a check, which is never restored.
func (r *run) warnOfMasks() {
	masks := secret.Masks(r.result.Output.Text)
	if len(masks) == 0 || r.isNested {
		return
	}
	read := r.masks.read()
	inTask := secret.Masks(r.masks.task)
	for _, mask := range masks {
		if !slices.Contains(inTask, mask) && (slices.Contains(read, mask) || r.workspace.Secrets().HasMask(mask)) {
			r.events.warn(CodeSecret, fmt.Sprintf("the answer holds %s in place of a secret that a tool read; to have it put back, attach its file to the task", mask))
			return
		}
	}
}
