// Swagger UI fills every form field with a generated value, and submits empty fields. The service
// rejects both, so this plugin starts a field with its example or blank, and omits blank fields.
function createFormDefaultsPlugin(system) {
  const getInitialValue = (schema) => {
    const { type, examples, minItems = 0 } = schema?.toJS?.() ?? schema ?? {};
    return examples?.[0] ?? (type === "array" ? Array(minItems).fill("") : "");
  };
  return {
    components: { ParameterIncludeEmpty: () => null },
    wrapComponents: {
      RequestBody: (Original) => (props) => {
        const isForm = props.contentType === "multipart/form-data";
        const fn = isForm ? { ...props.fn, getSampleSchema: getInitialValue } : props.fn;
        return system.React.createElement(Original, { ...props, fn });
      },
    },
  };
}

SwaggerUIBundle({
  url: "openapi.yaml",
  dom_id: "#docs",
  plugins: [createFormDefaultsPlugin],
  validatorUrl: null, // the default is an external service
});
