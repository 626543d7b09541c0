#include "dialect/fasm/variables.h"

#include "dialect/mistakes.h"

namespace tenon::fasm {

void Variables::begin_pass() {
    ++pass_;
    guesses_.clear();
    settled_ = true;
    drift_ = 0;
}

void Variables::unsettle(std::string_view what, Location at) {
    if (std::exchange(settled_, false))
        as_.unsettle(what, at);
}

Number Variables::guess_value(VariableId id, Location at) {
    Variable& variable = variables_[id];
    bool known = is_usable_ahead(variable, pass_ - 1);
    if (std::exchange(variable.guessed_in, pass_) != pass_)
        guesses_.push_back({Guess::value, known, id, at});
    Number guess = known ? variable.value : Number();
    guess.unknown = !known;
    if (known && drift_ && variable.kind == Variable::moving_label) {
        guess.value += drift_;
        unsettle(name_of(id), at);
    }
    return guess;
}

void Variables::define(VariableId id, const Number& value, Variable::Kind kind, uint8_t size, Location at) {
    Variable& variable = variables_[id];
    bool again = variable.defined_in == pass_;
    if (again && (kind != Variable::constant || variable.kind != Variable::constant))
        throw Error{at, fmt::format("`{}` is already defined", name_of(id)), "the first definition is here",
                    variable.defined_at};
    if (variable.guessed_in == pass_ && !again) {
        // A name that was set several times before is likely to be again. Then its value here does not matter.
        bool changed = variable.defined_in != pass_ - 1 || variable.value != value || variable.size != size;
        if (changed && !variable.reassigned && kind != Variable::space)
            unsettle(name_of(id), at);
    }
    if (kind == Variable::moving_label)
        drift_ = value.value - variable.value.value;
    variable.value = value;
    variable.value.unknown = false;
    variable.defined_at = again ? variable.defined_at : at;
    variable.defined_in = pass_;
    variable.kind = kind;
    variable.size = size;
    variable.reassigned = again;
    variable.anchor = Variable::none;
}

bool Variables::is_defined(VariableId id, Location at) {
    if (is_definite(id))
        return true;
    guesses_.push_back({Guess::defined, is_usable_ahead(variables_[id], pass_ - 1), id, at});
    return guesses_.back().answer;
}

bool Variables::is_used(VariableId id, Location at) {
    if (variables_[id].used_in == pass_)
        return true;
    guesses_.push_back({Guess::used, variables_[id].used_in == pass_ - 1, id, at});
    return guesses_.back().answer;
}

void Variables::end_pass(bool in_object) {
    for (const Guess& guess : guesses_) {
        const Variable& variable = variables_[guess.variable];
        bool truth = guess.subject == Guess::used ? variable.used_in == pass_ : is_usable_ahead(variable, pass_);
        if (truth != guess.answer)
            unsettle(name_of(guess.variable), guess.at);
    }
    // A suggestion takes a look at every name, so only the first few errors get one.
    unsigned suggestions = 20;
    for (const Guess& guess : guesses_)
        if (settled_ && guess.subject == Guess::value && !guess.answer)
            as_.report(undefined(guess, suggestions && suggestions--, in_object));
}

Error Variables::undefined(const Guess& guess, bool suggest, bool in_object) const {
    const Variable& variable = variables_[guess.variable];
    std::string_view name = name_of(guess.variable);
    if (variable.defined_in == pass_)
        return {guess.at,
                fmt::format("`{}` {}, so it cannot be used before its definition", name,
                            variable.reassigned ? "is set more than once" : "labels an addressing space"),
                "it is first defined here", variable.defined_at};
    if (Keyword word = names_[variable.name].keyword;
        word == Keyword::previous_anonymous || word == Keyword::next_anonymous)
        return {guess.at,
                fmt::format("there is no `@@` label {} this", word == Keyword::next_anonymous ? "after" : "before")};
    NearestName nearest(name);
    for (VariableId id = 1; suggest && id < variables_.size(); ++id)
        if (variables_[id].defined_in == pass_)
            nearest.consider(name_of(id));
    std::string note = likely_cause(Dialect::fasm, name, name);
    if (note.empty())
        note = nearest.note();
    if (note.empty() && in_object && name.find('.') == name.npos)
        note = fmt::format("if another file defines it, write `extrn {}`", name);
    return {guess.at, fmt::format("`{}` is not defined", name), note};
}

} // namespace tenon::fasm
