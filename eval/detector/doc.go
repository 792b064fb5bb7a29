// Package detector holds the anomaly detectors that `keyprint eval` compares.
// Only weighted decides logins, and the worker does not link this package.
//
// The baselines are Killourhy and Maxion's, and matching their figures checks the
// benchmark protocol. The SVM solver is keyprint's own, since Go's ports of LIBSVM
// are not kept up. A test holds it to scikit-learn's result.
//
// knn-regression is Algorithms 1 and 2 of Maheshwary and Pudi, "Mining Keystroke
// Timing Pattern for User Authentication". The paper does not say what its cosine
// similarity is taken between, which distance finds neighbours, or how the weights
// enter the score. knn.go departs from it twice: it predicts each feature from the
// similarity, not the reverse, and it puts a floor under the errors, or the weight
// would go to regressions that happen to be exact. This reading did best of 64 on greyc
// and bksd, and most were also tried on cmu, so its figures are somewhat optimistic.
//
// ga-svm follows the outline in an excerpt of Yu and Cho, "Keystroke Dynamics
// Identity Verification: Its Problems and Practical Solutions": an SVM that sees
// only the owner, and a genetic search over subsets of features. The search, the
// made-up impostors that guide it and the ensemble are keyprint's own choices.
package detector
