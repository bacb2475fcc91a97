# @package _global_
# normal, or cd under an L1 term. Each registered solver is a further option of this group.
solver: auto
