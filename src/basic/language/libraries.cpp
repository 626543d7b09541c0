#include "basic/language/libraries.h"

#include "basic/language/heap.h"
#include "basic/language/system_variables.h"
#include "support/name_table.h"

#include <numeric>

namespace tenon::basic {
namespace {

// A sorting routine's address is the first of these, plus its options.
constexpr int64_t first_sorting_routine = -0x7000, descends = 1, ignores_case = 2;

struct Library {
    std::string_view name, text;
};

// Every name ends in a back-tick, so that none hides one of the program's.
constexpr Library libraries[] = {
    {"SORTLIB", "DEF FN_sortinit(down`,mode`)=-&7000-(down`<>0)-2*(mode`<>0)"},
    {"SORTSALIB", "DEF FN_sortSAinit(down`,mode`)=-&7000-(down`<>0)-2*(mode`<>0)"},
    {"STRINGLIB", R"(
DEF FN_lower(s`$)=FN_shifted`(s`$,65,32)
DEF FN_upper(s`$)=FN_shifted`(s`$,97,-32)
DEF FN_shifted`(s`$,first`,by`):LOCAL i`,c`
  FOR i`=1 TO LEN s`$
    c`=ASC MID$(s`$,i`,1):IF c`>=first` AND c`<first`+26 THEN MID$(s`$,i`,1)=CHR$(c`+by`)
  NEXT
=s`$
DEF FN_title(s`$):LOCAL i`
  FOR i`=1 TO LEN s`$
    IF i`=1 OR MID$(s`$,i`-1,1)=" " THEN MID$(s`$,i`,1)=FN_upper(MID$(s`$,i`,1))
  NEXT
=s`$
DEF FN_trim(s`$)
  WHILE LEFT$(s`$,1)=" ":s`$=MID$(s`$,2):ENDWHILE
  WHILE RIGHT$(s`$)=" ":s`$=LEFT$(s`$):ENDWHILE
=s`$
DEF FN_binary(n`%)=FN_tobase(n`%,2,0)
DEF FN_tobase(n`%,base`%,least`):LOCAL s`$,sign`$
  IF n`%<0 THEN sign`$="-"
  REPEAT
    s`$=MID$("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",ABS(n`% MOD base`%)+1,1)+s`$:n`% DIV=base`%
  UNTIL n`%=0 AND LEN s`$>=least`
=sign`$+s`$
DEF FN_instri(s`$,t`$,from`)=INSTR(FN_lower(s`$),FN_lower(t`$),from`)
DEF FN_instrr(s`$,t`$,from`)
  IF from`=0 THEN from`=LEN s`$
  WHILE from`>0 AND MID$(s`$,from`,LEN t`$)<>t`$:from`-=1:ENDWHILE
=from`
DEF FN_findreplace(RETURN s`$,old`$,new`$,from`):LOCAL n`
  from`=INSTR(s`$,old`$,from`)
  WHILE from` AND old`$<>""
    s`$=LEFT$(s`$,from`-1)+new`$+MID$(s`$,from`+LEN old`$):n`+=1:from`=INSTR(s`$,old`$,from`+LEN new`$)
  ENDWHILE
=n`
DEF FN_split(s`$,gap`$,RETURN a`$()):LOCAL n`,i`,from`,to`,copy`$
  copy`$=s`$:n`=FN_findreplace(copy`$,gap`$,gap`$,1)+1
  IF FN_bound`(a`$())<n`-1 THEN PROC_fresh`(a`$(),n`-1)
  from`=1
  FOR i`=0 TO n`-1
    to`=INSTR(s`$+gap`$,gap`$,from`):a`$(i`)=MID$(s`$,from`,to`-from`):from`=to`+LEN gap`$
  NEXT
=n`
DEF FN_bound`(RETURN a`$()):LOCAL ERROR:ON ERROR LOCAL =-1
=DIM(a`$(),1)
DEF PROC_fresh`(RETURN a`$(),last`):LOCAL b`$():DIM b`$(last`)
  IF FN_bound`(a`$())<0 THEN DIM a`$(0)
  SWAP a`$(),b`$()
ENDPROC
DEF FN_join(a`$(),gap`$,n`):LOCAL s`$,i`
  WHILE i`<n`:s`$+=STRING$(SGN i`,gap`$)+a`$(i`):i`+=1:ENDWHILE
=s`$
)"},
    // Days are counted from 17 November 1858, and years inside start in March.
    {"DATELIB", R"(
DEF FN_mjd(d`%,m`%,y`%)
  m`%+=9:y`%+=m`% DIV 12-1:m`% MOD=12
=365*y`%+y`% DIV 4-y`% DIV 100+y`% DIV 400+(153*m`%+2) DIV 5+d`%-678882
DEF FN_year(day`%):LOCAL y`%
  y`%=(day`%+678941) DIV 366
  WHILE FN_mjd(1,1,y`%+1)<=day`%:y`%+=1:ENDWHILE
=y`%
DEF FN_month(day`%):LOCAL m`%,y`%
  y`%=FN_year(day`%):REPEAT m`%+=1:UNTIL FN_mjd(1,m`%+1,y`%)>day`%
=m`%
DEF FN_day(day`%)=day`%-FN_mjd(0,FN_month(day`%),FN_year(day`%))
DEF FN_dow(day`%)=(day`% MOD 7+10) MOD 7
DEF FN_dim(m`%,y`%)=FN_mjd(1,m`%+1,y`%)-FN_mjd(1,m`%,y`%)
DEF FN_today=FN_readdate(MID$(TIME$,5,11),"dmy",0)
DEF FN_word`(s`$,n`):WHILE n`>0:s`$=MID$(s`$,INSTR(s`$," ")+1):n`-=1:ENDWHILE:=LEFT$(s`$,INSTR(s`$," ")-1)
DEF FN_month`$(m`)=FN_word`("January February March April May June July August September October November December ",m`-1)
DEF FN_date$(day`%,form`$):LOCAL s`$,c`$,name`$,n`,number`%
  WHILE form`$<>""
    c`$=LEFT$(form`$,1):n`=1
    WHILE MID$(form`$,n`+1,1)=c`$:n`+=1:ENDWHILE
    form`$=MID$(form`$,n`+1)
    CASE c`$ OF
      WHEN "d":number`%=FN_day(day`%):name`$=FN_word`("Sunday Monday Tuesday Wednesday Thursday Friday Saturday ",FN_dow(day`%))
      WHEN "M":number`%=FN_month(day`%):name`$=FN_month`$(number`%)
      WHEN "y":number`%=FN_year(day`%) MOD 100:name`$=STR$FN_year(day`%):n`-=n`=3
      OTHERWISE name`$=STRING$(n`,c`$):n`=4
    ENDCASE
    CASE n` OF
      WHEN 1:s`$+=STR$number`%
      WHEN 2:s`$+=RIGHT$("0"+STR$number`%,2)
      WHEN 3:s`$+=LEFT$(name`$,3)
      OTHERWISE s`$+=name`$
    ENDCASE
  ENDWHILE
=s`$
DEF FN_readdate(s`$,order`$,earliest`):LOCAL part`(),found`,i`,m`,word`$:DIM part`(3)
  WHILE s`$<>"" AND found`<3
    word`$="":FOR i`=1 TO 3:word`$+=CHR$(ASC MID$(s`$,i`,1) OR 32):NEXT
    m`=0:FOR i`=1 TO 12:m`-=i`*(LEFT$(FN_month`$(i`),3)=CHR$(ASC word`$ AND &DF)+MID$(word`$,2)):NEXT
    IF INSTR("0123456789",LEFT$(s`$,1)) THEN
      WHILE s`$<>"" AND INSTR("0123456789",LEFT$(s`$,1)):m`=10*m`+VAL LEFT$(s`$,1):s`$=MID$(s`$,2):ENDWHILE
      found`+=1:part`(INSTR("dmy",CHR$(ASC MID$(order`$,found`) OR 32)))=m`
    ELSE
      IF m` THEN found`+=1:part`(2)=m`
      s`$=MID$(s`$,2)
    ENDIF
  ENDWHILE
  WHILE part`(3)<earliest`:part`(3)+=100:ENDWHILE
  IF found`<3 OR part`(2)<1 OR part`(2)>12 OR part`(1)<1 OR part`(1)>FN_dim(part`(2),part`(3)) THEN =-&80000000
=FN_mjd(part`(1),part`(2),part`(3))
)"},
    {"FNUSING", R"(
DEF FNusing(form`$,x`):LOCAL @%,s`$,first`,last`,point`
  first`=INSTR(form`$,"#"):last`=first`
  WHILE last`<LEN form`$ AND INSTR("#.",MID$(form`$,last`+1,1))>0:last`+=1:ENDWHILE
  point`=INSTR(LEFT$(form`$,last`),".",first`):@%=&1020000-(point`>0)*(last`-point`)*256:s`$=STR$x`
  IF MID$(form`$,first`-1,1)="+" THEN first`-=1:IF x`>=0 THEN s`$="+"+s`$
=LEFT$(form`$,first`-1)+STRING$(last`-first`+1-LEN s`$," ")+s`$+MID$(form`$,last`+1)
)"},
    {"ARRAYLIB", R"(
DEF PROC_add(a`(),x`):a`()+=x`:ENDPROC
DEF PROC_mul(a`(),x`):a`()*=x`:ENDPROC
DEF PROC_sum(a`(),b`()):a`()+=b`():ENDPROC
DEF PROC_dot(a`(),b`(),c`()):c`()=a`().b`():ENDPROC
DEF FN_mod(a`())=MOD a`()
DEF PROC_transpose(a`(),b`()):LOCAL i`,j`
  FOR i`=0 TO DIM(a`(),1):FOR j`=0 TO DIM(a`(),2):b`(j`,i`)=a`(i`,j`):NEXT:NEXT
ENDPROC
DEF PROC_invert(a`()):LOCAL b`():DIM b`(DIM(a`(),1),DIM(a`(),1))
  IF FN_eliminate`(a`(),b`())=0 THEN ERROR 18,"Division by zero: this matrix has no inverse"
  a`()=b`()
ENDPROC
DEF FN_det(a`()):LOCAL b`():DIM b`(DIM(a`(),1),DIM(a`(),1))
=FN_eliminate`(a`(),b`())
REM Gauss-Jordan elimination, with the largest pivot of each column. It gives the determinant.
DEF FN_eliminate`(given`(),inverse`()):LOCAL a`(),n`,i`,j`,k`,best`,x`,det`
  n`=DIM(given`(),1):DIM a`(n`,n`):a`()=given`():det`=1
  FOR i`=0 TO n`:inverse`(i`,i`)=1:NEXT
  FOR k`=0 TO n`
    best`=k`
    FOR i`=k` TO n`
      IF ABS a`(i`,k`)>ABS a`(best`,k`) THEN best`=i`
    NEXT
    x`=a`(best`,k`):IF x`=0 THEN =0
    det`*=x`:IF best`<>k` THEN det`=-det`
    FOR j`=0 TO n`
      SWAP a`(k`,j`),a`(best`,j`):SWAP inverse`(k`,j`),inverse`(best`,j`):a`(k`,j`)/=x`:inverse`(k`,j`)/=x`
    NEXT
    FOR i`=0 TO n`
      x`=a`(i`,k`)
      IF i`<>k` THEN FOR j`=0 TO n`:a`(i`,j`)-=x`*a`(k`,j`):inverse`(i`,j`)-=x`*inverse`(k`,j`):NEXT
    NEXT
  NEXT
=det`
)"},
};

constexpr NameTable library_table(libraries);

/// Gives the place of one key, or of what moves with it, for each of the things that are sorted.
using Column = std::function<Place(size_t)>;

Column column_from(const Place& first, size_t count, const Array* records) {
    if (records && first.memory)
        return [first, stride = records->packing.stride()](size_t i) {
            return Place::at(*first.memory, first.kind, first.offset + int64_t(i * stride));
        };
    if (first.kind != Cell::element)
        fault(Fault::type_mismatch, "Type mismatch: a sort starts at an element of an array");
    if (count > first.array->size() - first.offset)
        fault(Fault::subscript, "Subscript: C% is {}, and there are not so many elements", count);
    return [first](size_t i) { return Place{Cell::element, nullptr, first.array, nullptr, first.offset + int64_t(i)}; };
}

void reorder_records(const Array& records, int64_t first_key, std::span<const size_t> order) {
    const Packing& packing = records.packing;
    int64_t stride = int64_t(packing.stride()), size = stride * int64_t(order.size());
    int64_t start = first_key - (first_key - packing.address) % stride;
    const uint8_t* bytes = packing.memory->readable(start, size);
    std::vector<uint8_t> old(bytes, bytes + size);
    packing.memory->change(start, size, [&](uint8_t* to) {
        for (size_t index : order)
            to = std::copy_n(&old[index * stride], stride, to);
    });
}

} // namespace

Program library_at(const std::string& path) {
    if (!path.starts_with(library_folder))
        return Program::load(path);
    std::string name = path.substr(library_folder.size());
    const Library* library = library_table.find(name.substr(0, name.find('.')));
    if (!library)
        fault(Fault::file_not_found,
              "There is no library `{}`: the built-in ones are ARRAYLIB, DATELIB, FNUSING, SORTLIB, SORTSALIB and "
              "STRINGLIB",
              name);
    return Program::parse(library->text, name);
}

bool is_sorting_routine(int64_t address) { return (address & ~(descends | ignores_case)) == first_sorting_routine; }

void call_sorting_routine(Interpreter& in, int64_t address, std::span<const Parsed> arguments) {
    size_t count = std::max<int64_t>(in.variables.resident('C').value.integer(), 0);
    std::shared_ptr<Array> records;
    std::vector<Column> columns;
    for (const Parsed& argument : arguments) {
        Place place = argument.assignable ? argument.assignable->locate() : Place{Cell::whole};
        if (place.variable && place.variable->element == Type::structure && columns.empty())
            records = place.load().array().shared_from_this();
        else
            columns.push_back(column_from(place, count, records.get()));
    }
    if (columns.empty() || (records && (count > records->size() || !columns[0](0).memory)))
        fault(Fault::arguments, "Arguments: a sort needs a key for each of its C% elements");

    std::vector<std::vector<Held>> values(columns.size());
    for (size_t column = 0; column < columns.size(); ++column)
        for (size_t i = 0; i < count; ++i)
            values[column].emplace_back(columns[column](i).load());
    auto is_less = [&](Datum a, Datum b) {
        if (a.is_string())
            return address & ignores_case ? to_lower(a.text()) < to_lower(b.text()) : a.text() < b.text();
        return a.is_integer() ? a.integer() < b.integer() : a.real() < b.real();
    };
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
        for (const std::vector<Held>& keys : values)
            if (bool less = is_less(keys[a].get(), keys[b].get()); less || is_less(keys[b].get(), keys[a].get()))
                return less != bool(address & descends);
        return false;
    });
    if (records)
        return reorder_records(*records, columns[0](0).offset, order);
    for (size_t column = 0; column < columns.size(); ++column)
        for (size_t i = 0; i < count; ++i)
            columns[column](i).store(values[column][order[i]].get());
}

} // namespace tenon::basic
