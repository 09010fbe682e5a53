package tools_test

import (
	"slices"
	"testing"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/fetch"
	"agentctl/pkg/tools/files"
	"agentctl/pkg/tools/shell"
)

func TestABuiltInToolHasOneEffectWhetherGrantedOrNot(t *testing.T) {
	all := slices.Concat(files.Readers(), files.Writers())
	all = append(all, tools.Calculator(), fetch.Tool(), shell.New(shell.Options{}).Tool())
	granted, err := tools.NewSet(all, tools.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	none, err := tools.NewSet(nil, tools.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range all {
		declared := granted.Effect(tool.Name)
		if listed := none.Effect(tool.Name); listed != declared {
			t.Errorf("%s declares the effect %d, but is listed with %d", tool.Name, declared, listed)
		}
	}
}
