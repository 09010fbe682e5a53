package shellscript_test

import (
	"fmt"

	"agentctl/pkg/internal/shellscript"
)

func ExampleParse() {
	line, _ := shellscript.Parse(`LEVEL=2 timeout 5 sh -c 'go test' <"$DIR"/in >log`)
	statement := line.Statements[0]
	input := statement.Inputs[0].Expand(func(string) string { return "data" })
	fmt.Println(statement.Assigned[0].Text, input, statement.Outputs[0].Text)
	launched := statement.Command.Launches()[1]
	fmt.Println(launched.Script())
	fmt.Println(line.Unsafe)
	// Output:
	// 2 data/in log
	// go test true
	// setting a variable
}
