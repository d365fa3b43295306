# cli/module.mk links these objects into the command.
$(call objects,conformance/run/profile.c): conformance/profiles.tsv
