// Allocation stacks.
