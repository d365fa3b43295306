PROJECT_FILES := plugin.c=plugins/custom_device/plugin.c primitives.c=plugins/primitives/plugin.c \
  Makefile=tools/cli/project/Makefile.in \
  README.md=tools/cli/project/README.md.in .gitignore=tools/cli/project/gitignore.in \
  $(foreach header,$(wildcard abi/tenon/*.h),$(header:abi/%=include/%)=$(header))
PROJECT_TABLE := $(BUILD)/generated/project_files.c
PROJECT_OBJECT := $(BUILD)/obj/tools/cli/project_files.o

$(PROJECT_TABLE): tools/cli/embed.sh $(foreach file,$(PROJECT_FILES),$(lastword $(subst =, ,$(file))))
	$(call say,EMBED,$@)
	@mkdir -p $(@D)
	$(Q)tools/cli/embed.sh $(PROJECT_FILES) > $@

$(PROJECT_OBJECT): $(PROJECT_TABLE) $(FLAGS_FILE)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE_C) -o $@ $<

COMMAND_OBJECTS := $(PROJECT_OBJECT) $(call objects,$(wildcard tools/cli/*.c tools/support/*.c \
  tools/bench/*.c tools/conform/*.c tools/conform/*/*.c))
$(COMMAND_OBJECTS): INCLUDES += -Itools
$(eval $(call host_program,$(TENON),$(COMMAND_OBJECTS) $(COMMON_OBJECTS),-ldl))
PRODUCTS += $(TENON)
