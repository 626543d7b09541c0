// Procedures, functions and error handlers.
#include "basic/compiler.h"

namespace tenon::basic {
namespace {

// LOCAL ERROR and LOCAL DATA. The value comes back at RESTORE, or else when the routine ends.
template <typename T>
void put_aside(ControlStack& stack, T& current, std::vector<T>& saved) {
    if (saved.size() == ControlStack::max_frames)
        ControlStack::fail_full();
    if (stack.current_call())
        stack.on_leave([&current, &saved, index = saved.size()] {
            if (index < saved.size()) {
                current = saved[index];
                saved.resize(index);
            }
        });
    saved.push_back(current);
}

} // namespace

void Compiler::def_statement() {
    bool is_function = accept_keyword("FN");
    if (!is_function && !accept_keyword("PROC"))
        fail_expected(Fault::syntax, "PROC or FN");
    Routine& known = in.routine(is_function ? "FN" : "PROC", routine_name());
    // A program that runs into a definition skips the line.
    jump_to(line_end());
    Routine routine{known.name, {}, new_mark()};
    place(routine.body);
    scope_ = ++definitions_;
    open_loops_ = 0;
    runs_on_ = true;
    if (accept('(')) {
        try {
            do {
                bool by_return = accept_keyword("RETURN");
                Variable& variable = declared_variable();
                routine.parameters.push_back({&variable, by_return});
                routine.is_plain &= !by_return && variable.type <= Type::real;
            } while (accept(','));
            expect(')');
        } catch (BasicError& error) {
            error.site = {&line(), line().text};
            routine.error = std::make_shared<BasicError>(error);
            routine.body = nullptr;
            at = end;
        }
    }
    if (!known.body && !known.error)
        known = std::move(routine);
}

std::function<Statement*(Statement*)> Compiler::procedure_call() {
    const Routine& routine = in.routine("PROC", routine_name());
    return [&stack = in.stack, &routine,
            arguments = accept('(') ? argument_list() : std::vector<Parsed>()](Statement* resume) {
        stack.enter(routine, arguments, Frame::Kind::procedure, resume);
        return routine.body->next;
    };
}

void Compiler::proc_statement() {
    emit_control([call = procedure_call()](Statement& self) { return call(self.next); });
}

void Compiler::end_of_body() {
    // `IF c THEN =a ELSE =b` ends it too.
    bool is_last_branch = waiting_for_else_.empty() && branches_leave_;
    if (is_outside_structures() && (!line_is_conditional_ || is_last_branch))
        scope_ = 0;
    after_leaving_ = order_.size() + 1;
}

void Compiler::endproc_statement() {
    end_of_body();
    emit_control([&stack = in.stack](Statement&) {
        Frame* call = stack.current_call();
        if (!call || call->kind != Frame::Kind::procedure) [[unlikely]]
            fault(Fault::not_in_procedure, "Not in a procedure");
        return stack.leave(*call);
    });
}

void Compiler::result_statement() {
    end_of_body();
    emit_control([&in = in, value = Term(expression())](Statement&) -> Statement* {
        in.return_value(value());
        return nullptr;
    });
}

void Compiler::local_statement() {
    if (accept_keyword("ERROR"))
        return emit([&in = in] { put_aside(in.stack, in.handler, in.saved_handlers); });
    if (accept_keyword("DATA"))
        return emit([&in = in] { put_aside(in.stack, in.data, in.saved_data); });
    std::vector<Parsed> locals;
    for (bool more = !at_statement_end(); more; more = accept(','))
        locals.push_back(target());
    emit([&stack = in.stack, locals] {
        if (!stack.current_call()) [[unlikely]]
            fault(Fault::not_local, "LOCAL is not in a procedure or function");
        for (const Parsed& local : locals) {
            if (local.variable) [[likely]] {
                stack.make_local(*local.variable);
                continue;
            }
            Place place = local.assignable->locate();
            stack.on_leave([place, old = Held(place.load())] { place.store(old.get()); });
            place.store(Datum::zero(place.holds_string() ? Type::string : Type::integer));
        }
    });
}

void Compiler::library_statement() {
    emit([&in = in, name = expression()] { in.load_library(file_name(name())); });
}

void Compiler::call_statement() {
    Term address = expression();
    std::vector<Term> arguments;
    while (accept(','))
        arguments.push_back(expression());
    if (arguments.size() > Runner::Arguments().size())
        fault(Fault::arguments, "CALL passes at most {} arguments", Runner::Arguments().size());
    emit([&in = in, address, arguments] {
        int64_t start = address().integer();
        std::vector<Datum> values;
        for (const Term& argument : arguments)
            values.push_back(argument().as_number(Type::integer));
        in.call_machine_code(start, values);
    });
}

void Compiler::on_error_statement() {
    if (accept_keyword("OFF"))
        return emit([&in = in] { in.handler = {}; });
    bool is_local = accept_keyword("LOCAL");
    if (accept_keyword("OFF"))
        return emit([&in = in] { in.handler = {}; });
    runs_on_ = line_is_conditional_ = true;
    branches_leave_ = false;
    emit_control([&in = in, is_local, rest_of_program = line_end()](Statement& self) {
        // A local handler must not outlive the frames that it keeps, with or without LOCAL ERROR.
        if (is_local && in.stack.current_call() && in.handler.depth != in.stack.depth())
            in.stack.on_leave([&in, outer = in.handler, start = self.next] {
                if (in.handler.start == start)
                    in.handler = outer;
            });
        in.handler = {self.next, is_local ? in.stack.depth() : 0, is_local};
        return rest_of_program->next;
    });
}

void Compiler::error_statement() {
    bool is_external = accept_keyword("EXT");
    Term number = expression();
    expect(',');
    emit([&in = in, is_external, number, message = expression()] {
        auto code = Fault(int32_t(number().integer()));
        BasicError error{code, std::string(message().text())};
        if (is_external)
            in.handler = {};
        throw error;
    });
}

void Compiler::report_statement() {
    emit([&in = in] { in.terminal.print('\n' + in.last_error.message); });
}

} // namespace tenon::basic
