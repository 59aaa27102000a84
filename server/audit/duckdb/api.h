// The part of DuckDB's C API that the audit uses. The conda-forge package has the library but no
// header. This API is stable from 1.x on; handles are opaque pointers.
#pragma once

#include <cstdint>
#include <string>

extern "C" {

using idx_t = uint64_t;
// Zero is success.
using duckdb_state = int;
using duckdb_delete_callback_t = void (*)(void*);

using duckdb_appender = struct _duckdb_appender*;
using duckdb_bind_info = struct _duckdb_bind_info*;
using duckdb_config = struct _duckdb_config*;
using duckdb_connection = struct _duckdb_connection*;
using duckdb_data_chunk = struct _duckdb_data_chunk*;
using duckdb_database = struct _duckdb_database*;
using duckdb_function_info = struct _duckdb_function_info*;
using duckdb_init_info = struct _duckdb_init_info*;
using duckdb_logical_type = struct _duckdb_logical_type*;
using duckdb_prepared_statement = struct _duckdb_prepared_statement*;
using duckdb_scalar_function = struct _duckdb_scalar_function*;
using duckdb_table_function = struct _duckdb_table_function*;
using duckdb_vector = struct _duckdb_vector*;

enum duckdb_type : int {
  DUCKDB_TYPE_BOOLEAN = 1,
  DUCKDB_TYPE_TINYINT = 2,
  DUCKDB_TYPE_SMALLINT = 3,
  DUCKDB_TYPE_INTEGER = 4,
  DUCKDB_TYPE_BIGINT = 5,
  DUCKDB_TYPE_UTINYINT = 6,
  DUCKDB_TYPE_USMALLINT = 7,
  DUCKDB_TYPE_UINTEGER = 8,
  DUCKDB_TYPE_UBIGINT = 9,
  DUCKDB_TYPE_FLOAT = 10,
  DUCKDB_TYPE_DOUBLE = 11,
  DUCKDB_TYPE_TIMESTAMP = 12,
  DUCKDB_TYPE_DATE = 13,
  DUCKDB_TYPE_TIME = 14,
  DUCKDB_TYPE_HUGEINT = 16,
  DUCKDB_TYPE_VARCHAR = 17,
  DUCKDB_TYPE_BLOB = 18,
  DUCKDB_TYPE_DECIMAL = 19,
  DUCKDB_TYPE_TIMESTAMP_S = 20,
  DUCKDB_TYPE_TIMESTAMP_MS = 21,
  DUCKDB_TYPE_TIMESTAMP_NS = 22,
  DUCKDB_TYPE_ENUM = 23,
  DUCKDB_TYPE_LIST = 24,
  DUCKDB_TYPE_STRUCT = 25,
  DUCKDB_TYPE_MAP = 26,
  DUCKDB_TYPE_UUID = 27,
  DUCKDB_TYPE_TIMESTAMP_TZ = 31,
  DUCKDB_TYPE_UHUGEINT = 32,
  DUCKDB_TYPE_ARRAY = 33,
  DUCKDB_TYPE_SQLNULL = 36,
};

struct duckdb_result {
  uint64_t internal[6];
};

struct duckdb_string_t {
  uint64_t internal[2];
};

struct duckdb_query_progress_type {
  double percentage;
  uint64_t rows_processed;
  uint64_t total_rows_to_process;
};

void duckdb_free(void* pointer);
idx_t duckdb_vector_size();

duckdb_state duckdb_create_config(duckdb_config* out);
duckdb_state duckdb_set_config(duckdb_config config, const char* name, const char* value);
void duckdb_destroy_config(duckdb_config* config);
duckdb_state duckdb_open_ext(const char* path, duckdb_database* out, duckdb_config config,
                             char** error);
void duckdb_close(duckdb_database* database);
duckdb_state duckdb_connect(duckdb_database database, duckdb_connection* out);
void duckdb_disconnect(duckdb_connection* connection);
void duckdb_interrupt(duckdb_connection connection);
duckdb_query_progress_type duckdb_query_progress(duckdb_connection connection);

duckdb_state duckdb_query(duckdb_connection connection, const char* sql, duckdb_result* out);
duckdb_state duckdb_prepare(duckdb_connection connection, const char* sql,
                            duckdb_prepared_statement* out);
const char* duckdb_prepare_error(duckdb_prepared_statement statement);
void duckdb_destroy_prepare(duckdb_prepared_statement* statement);
idx_t duckdb_prepared_statement_column_count(duckdb_prepared_statement statement);
const char* duckdb_prepared_statement_column_name(duckdb_prepared_statement statement, idx_t index);
duckdb_logical_type duckdb_prepared_statement_column_logical_type(
    duckdb_prepared_statement statement, idx_t index);
duckdb_state duckdb_execute_prepared(duckdb_prepared_statement statement, duckdb_result* out);
const char* duckdb_result_error(duckdb_result* result);
duckdb_data_chunk duckdb_fetch_chunk(duckdb_result result);
void duckdb_destroy_result(duckdb_result* result);

duckdb_logical_type duckdb_create_logical_type(duckdb_type type);
duckdb_logical_type duckdb_create_decimal_type(uint8_t width, uint8_t scale);
duckdb_type duckdb_get_type_id(duckdb_logical_type type);
uint8_t duckdb_decimal_scale(duckdb_logical_type type);
duckdb_logical_type duckdb_list_type_child_type(duckdb_logical_type type);
duckdb_logical_type duckdb_array_type_child_type(duckdb_logical_type type);
idx_t duckdb_struct_type_child_count(duckdb_logical_type type);
char* duckdb_struct_type_child_name(duckdb_logical_type type, idx_t index);
duckdb_logical_type duckdb_struct_type_child_type(duckdb_logical_type type, idx_t index);
void duckdb_destroy_logical_type(duckdb_logical_type* type);

idx_t duckdb_data_chunk_get_column_count(duckdb_data_chunk chunk);
idx_t duckdb_data_chunk_get_size(duckdb_data_chunk chunk);
void duckdb_data_chunk_set_size(duckdb_data_chunk chunk, idx_t size);
duckdb_vector duckdb_data_chunk_get_vector(duckdb_data_chunk chunk, idx_t index);
void duckdb_destroy_data_chunk(duckdb_data_chunk* chunk);
void* duckdb_vector_get_data(duckdb_vector vector);
uint64_t* duckdb_vector_get_validity(duckdb_vector vector);
void duckdb_vector_ensure_validity_writable(duckdb_vector vector);
bool duckdb_validity_row_is_valid(uint64_t* validity, idx_t row);
uint32_t duckdb_string_t_length(duckdb_string_t string);
const char* duckdb_string_t_data(duckdb_string_t* string);

duckdb_state duckdb_appender_create_ext(duckdb_connection connection, const char* catalog,
                                        const char* schema, const char* table,
                                        duckdb_appender* out);
duckdb_state duckdb_append_null(duckdb_appender appender);
duckdb_state duckdb_append_varchar_length(duckdb_appender appender, const char* text, idx_t bytes);
duckdb_state duckdb_appender_end_row(duckdb_appender appender);
duckdb_state duckdb_appender_flush(duckdb_appender appender);
const char* duckdb_appender_error(duckdb_appender appender);
duckdb_state duckdb_appender_destroy(duckdb_appender* appender);

duckdb_scalar_function duckdb_create_scalar_function();
void duckdb_destroy_scalar_function(duckdb_scalar_function* function);
void duckdb_scalar_function_set_name(duckdb_scalar_function function, const char* name);
void duckdb_scalar_function_set_volatile(duckdb_scalar_function function);
void duckdb_scalar_function_add_parameter(duckdb_scalar_function function,
                                          duckdb_logical_type type);
void duckdb_scalar_function_set_return_type(duckdb_scalar_function function,
                                            duckdb_logical_type type);
void duckdb_scalar_function_set_extra_info(duckdb_scalar_function function, void* info,
                                           duckdb_delete_callback_t destroy);
void duckdb_scalar_function_set_function(duckdb_scalar_function function,
                                         void (*call)(duckdb_function_info, duckdb_data_chunk,
                                                      duckdb_vector));
duckdb_state duckdb_register_scalar_function(duckdb_connection connection,
                                             duckdb_scalar_function function);
void* duckdb_scalar_function_get_extra_info(duckdb_function_info info);
void duckdb_scalar_function_set_error(duckdb_function_info info, const char* error);

duckdb_table_function duckdb_create_table_function();
void duckdb_destroy_table_function(duckdb_table_function* function);
void duckdb_table_function_set_name(duckdb_table_function function, const char* name);
void duckdb_table_function_set_extra_info(duckdb_table_function function, void* info,
                                          duckdb_delete_callback_t destroy);
void duckdb_table_function_set_bind(duckdb_table_function function, void (*bind)(duckdb_bind_info));
void duckdb_table_function_set_init(duckdb_table_function function, void (*init)(duckdb_init_info));
void duckdb_table_function_set_local_init(duckdb_table_function function,
                                          void (*init)(duckdb_init_info));
void duckdb_table_function_set_function(duckdb_table_function function,
                                        void (*call)(duckdb_function_info, duckdb_data_chunk));
void duckdb_table_function_supports_projection_pushdown(duckdb_table_function function, bool on);
duckdb_state duckdb_register_table_function(duckdb_connection connection,
                                            duckdb_table_function function);
void* duckdb_bind_get_extra_info(duckdb_bind_info info);
void duckdb_bind_add_result_column(duckdb_bind_info info, const char* name,
                                   duckdb_logical_type type);
void duckdb_bind_set_error(duckdb_bind_info info, const char* error);
void duckdb_bind_set_cardinality(duckdb_bind_info info, idx_t rows, bool exact);
void* duckdb_init_get_extra_info(duckdb_init_info info);
idx_t duckdb_init_get_column_count(duckdb_init_info info);
idx_t duckdb_init_get_column_index(duckdb_init_info info, idx_t index);
void duckdb_init_set_max_threads(duckdb_init_info info, idx_t threads);
void duckdb_init_set_init_data(duckdb_init_info info, void* data, duckdb_delete_callback_t destroy);
void* duckdb_function_get_extra_info(duckdb_function_info info);
void* duckdb_function_get_init_data(duckdb_function_info info);
void* duckdb_function_get_local_init_data(duckdb_function_info info);
void duckdb_function_set_error(duckdb_function_info info, const char* error);

}  // extern "C"

namespace tollkeeper::audit {

// Destroys a handle at the end of its scope.
template <typename Handle, void (*kDestroy)(Handle*)>
struct Owned {
  Owned() = default;
  explicit Owned(Handle owned) : handle(owned) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { kDestroy(&handle); }

  Handle handle{};
};

using OwnedType = Owned<duckdb_logical_type, duckdb_destroy_logical_type>;

inline void DestroyAppender(duckdb_appender* appender) { duckdb_appender_destroy(appender); }

// Takes a string that DuckDB allocated.
inline std::string Taken(const char* text) {
  std::string copy = text == nullptr ? "" : text;
  duckdb_free(const_cast<char*>(text));
  return copy;
}

// For data whose ownership passes to DuckDB.
template <typename T>
void Delete(void* data) {
  delete static_cast<T*>(data);
}

}  // namespace tollkeeper::audit
