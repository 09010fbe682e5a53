package option

// The options that messages name. Add a new one here: a test of the command checks that each has a flag.
var (
	Allow          = Option{"Allow"}
	AllowHost      = Option{"AllowHost"}
	AllowNet       = Option{"AllowNet"}
	AllowRead      = Option{"AllowRead"}
	AllowWrite     = Option{"AllowWrite"}
	API            = Option{"API"}
	Apply          = Option{"Apply"}
	Assert         = Option{"Assert"}
	Attempts       = Option{"Attempts"}
	BaseURL        = Option{"BaseURL"}
	Branch         = Option{"Branch"}
	Budget         = Option{"Budget"}
	Escalate       = Option{"Escalate"}
	FailOn         = Option{"FailOn"}
	Fallbacks      = Option{"Fallbacks"}
	Force          = Option{"Force"}
	IdleTimeout    = Option{"IdleTimeout"}
	IfFailing      = Option{"IfFailing"}
	KeyCommand     = Option{"KeyCommand"}
	MaxCost        = Option{"MaxCost"}
	MaxSteps       = Option{"MaxSteps"}
	MaxTokens      = Option{"MaxTokens"}
	MaxTotalTokens = Option{"MaxTotalTokens"}
	Model          = Option{"Model"}
	NoCheckpoint   = Option{"NoCheckpoint"}
	OnlyChange     = Option{"OnlyChange"}
	Price          = Option{"Price"}
	Protect        = Option{"Protect"}
	Prove          = Option{"Prove"}
	Provider       = Option{"Provider"}
	Reasoning      = Option{"Reasoning"}
	Record         = Option{"Record"}
	Reveal         = Option{"Reveal"}
	Reviewer       = Option{"Reviewer"}
	Sandbox        = Option{"Sandbox"}
	Schema         = Option{"Schema"}
	ServiceTier    = Option{"ServiceTier"}
	Session        = Option{"Session"}
	Skills         = Option{"Skills"}
	Timeout        = Option{"Timeout"}
	Tools          = Option{"Tools"}
	ToolTimeout    = Option{"ToolTimeout"}
	Unprotect      = Option{"Unprotect"}
	Until          = Option{"Until"}
)
