package unused

func Restock() int {
	return 12 // @unloaded
}
