PROJECT_FILES := plugin.c=plugins/custom_device/plugin.c Makefile=cli/project/Makefile.in \
  README.md=cli/project/README.md.in .gitignore=cli/project/gitignore.in \
  $(foreach header,$(wildcard abi/tenon/*.h),$(header:abi/%=include/%)=$(header))
PROJECT_TABLE := $(BUILD)/generated/project_files.c
PROJECT_OBJECT := $(BUILD)/obj/cli/project_files.o

$(PROJECT_TABLE): cli/embed.sh $(foreach file,$(PROJECT_FILES),$(lastword $(subst =, ,$(file))))
	$(call say,EMBED,$@)
	@mkdir -p $(@D)
	$(Q)cli/embed.sh $(PROJECT_FILES) > $@

$(PROJECT_OBJECT): $(PROJECT_TABLE) $(FLAGS_FILE)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE_C) -o $@ $<

COMMAND_OBJECTS := $(PROJECT_OBJECT) $(call objects,$(wildcard cli/*.c support/*.c bench/*.c \
  conformance/*.c conformance/*/*.c))
$(COMMAND_OBJECTS): INCLUDES += -I.
$(eval $(call host_program,$(TENON),$(COMMAND_OBJECTS),-ldl))
PRODUCTS += $(TENON)
