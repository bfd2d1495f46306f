package optimizers

// MSN never reads its budget. This runs after the init of msn_settings.go, as files go by name.
func init() {
	def, err := Registry.Find("msn")
	if err != nil {
		panic(err)
	}
	def.Describe = func(shape Shape) (Traits, error) {
		traits, err := describeMSN(shape)
		traits.IgnoresBudget = true
		return traits, err
	}
}
