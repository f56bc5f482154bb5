package launch

import "github.com/placard/placard/catalog"

// A Preview shows a package to someone who is not about to run it. It has a command, or a reason why it has none.
type Preview struct {
	catalog.Package
	// Command is the package's [Recipe.Template].
	Command, WhyNot string
}

// Previews returns the preview of each package. listedBy is as for [NewRecipe].
func Previews(packages []catalog.Package, listedBy string) (previews []Preview) {
	for _, pkg := range packages {
		preview := Preview{Package: pkg}
		if recipe, err := NewRecipe(pkg, listedBy); err != nil {
			preview.WhyNot = err.Error()
		} else {
			preview.Command = recipe.Template()
		}
		previews = append(previews, preview)
	}
	return previews
}
